package message

// Messages of the pump and the collector.
const (
	CollectorAway    Code = "TG-04001"
	PeerForeign      Code = "TG-04002" // it speaks another protocol, or another version
	RemotePathDenied Code = "TG-04003"
	RemoteTrailTaken Code = "TG-04004"
	SendingBegins    Code = "TG-04005"
	PumpConnected    Code = "TG-04006"
	PumpGone         Code = "TG-04007"
	PumpRefused      Code = "TG-04008"
	RemoteTrailInUse Code = "TG-04009" // a new group writes behind what another wrote
)
