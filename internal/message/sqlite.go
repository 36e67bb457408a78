package message

// Messages of the SQLite source.
const (
	SQLiteUnusable   Code = "TG-11001"
	SQLiteBusy       Code = "TG-11002"
	SQLiteGap        Code = "TG-11003"
	SQLiteNotWAL     Code = "TG-11004"
	SQLiteTriggerSet Code = "TG-11005"
	SQLiteReplaced   Code = "TG-11006"
)
