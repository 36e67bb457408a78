package shell

// groups is the syntax that selects groups.
const groups = "[EXTRACT|REPLICAT|ER] group"

func commands() []command {
	return []command{
		{name: "OBEY", read: readObey},
		{name: "ALLOWNESTED", read: plain(allowNested)},
		{name: "SHELL", verbatim: readShell},
		{name: "HISTORY", read: readHistory},
		{name: "EXIT", read: plain(exit)},
	}
}
