package message

// Messages of the manager.
const (
	PortUnusable      Code = "TG-02001"
	ManagerStopped    Code = "TG-02002"
	GroupAdopted      Code = "TG-02003"
	GroupNotStarted   Code = "TG-02004"
	RestartsExhausted Code = "TG-02005"
	PurgeFailed       Code = "TG-02006"
	GroupsUnreadable  Code = "TG-02007"
	ManagerListening  Code = "TG-02008"
)
