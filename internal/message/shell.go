package message

// Messages of the shell and the credential store.
const (
	CredentialMissing Code = "TG-06001"
	CredentialsBroken Code = "TG-06002"
	LeftBehind        Code = "TG-06003" // what a deleted group still holds
)
