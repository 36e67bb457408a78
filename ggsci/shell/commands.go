package shell

import "trailgate/params"

// A section is the commands under one heading of HELP and of the documentation.
type section struct {
	title    string
	commands []command
}

const (
	position = "[, BEGIN NOW|time | EXTSEQNO n [, EXTRBA n]]"
	newTrail = "trail, EXTRACT group [, MEGABYTES n] [, SEQNO n]"
	oldTrail = "trail [, EXTRACT group]"
	viewable = "group|MGR|path"
)

// sections is the table of commands. The first sentence of each help stands alone in the overview.
func sections() []section {
	return []section{
		{"The home and the manager", []command{
			{name: "CREATE SUBDIRS", read: plain(createSubdirs), help: "Makes the folders of the home."},
			{name: "START MANAGER", read: plain(startManager), help: "Starts the manager. It returns when the manager listens, or has failed to start."},
			{name: "STOP MANAGER", arguments: "[!]", read: readStopManager, help: "Stops the manager. Groups go on running. It asks first, unless ! is given."},
			{name: "INFO MANAGER", read: plain(infoManager), help: "Shows the manager's port and process."},
			{name: "STATUS MANAGER", read: plain(infoManager), help: "Is the same as INFO MANAGER."},
		}},
		{"The source database", []command{
			{name: "DBLOGIN", arguments: "SOURCEDB url [, USERID user [, PASSWORD password] | USERIDALIAS alias [DOMAIN domain]]", read: readLogin,
				help: "Connects to a database. The other commands of this section need it."},
			{name: "LIST TABLES", arguments: "table", read: readListTables, help: "Lists the tables that a name matches."},
			{name: "ADD TRANDATA", arguments: "table [, ALLCOLS]", read: tableScope.readAdd,
				help: "Has the database log what capture needs. With ALLCOLS it logs whole rows."},
			{name: "INFO TRANDATA", arguments: "table", read: tableScope.readInfo, help: "Shows what is logged for tables."},
			{name: "DELETE TRANDATA", arguments: "table", read: tableScope.readDelete, help: "Undoes ADD TRANDATA."},
			{name: "ADD SCHEMATRANDATA", arguments: "schema [, ALLCOLS]", read: schemaScope.readAdd,
				help: "Is ADD TRANDATA for the tables of a schema. Repeat it for tables that are created later."},
			{name: "INFO SCHEMATRANDATA", arguments: "schema", read: schemaScope.readInfo, help: "Is INFO TRANDATA for the tables of a schema."},
			{name: "DELETE SCHEMATRANDATA", arguments: "schema", read: schemaScope.readDelete, help: "Undoes ADD SCHEMATRANDATA."},
			{name: "REGISTER EXTRACT", arguments: "group [DATABASE]", read: readRegister,
				help: "Has the database keep its log for an extract. It may come before or after ADD EXTRACT."},
			{name: "UNREGISTER EXTRACT", arguments: "group [DATABASE]", read: readUnregister,
				help: "Removes all that the database keeps for an extract. The extract must be stopped or deleted, and cannot resume afterwards."},
		}},
		{"Groups and trails", []command{
			{name: "ADD EXTRACT", read: readAddExtract,
				arguments: "group, {TRANLOG, BEGIN NOW [, INITIALLOAD] | EXTTRAILSOURCE trail " + position + "} [, DESC 'text']",
				help: "Adds an extract or a pump. TRANLOG captures from a database, and INITIALLOAD first loads the rows that exist. " +
					"EXTTRAILSOURCE makes a pump, which by default reads its trail from the start."},
			{name: "ADD REPLICAT", arguments: "group, EXTTRAIL trail " + position + " [, DESC 'text']", read: readAddReplicat,
				help: "Adds a replicat. By default it reads its trail from the start. The trail need not exist yet."},
			{name: "ALTER", arguments: groups, read: readAlter, help: "Moves stopped groups."},
			{name: "ALTER EXTTRAIL", read: localTrail.readAlter, help: "Sets the size of a trail's files."},
			{name: "ALTER RMTTRAIL", read: remoteTrail.readAlter, help: "Sets the size of a trail's files."},
			{name: "CLEANUP", arguments: groups, read: readCleanup, help: "Changes nothing."},
			{name: "SEND", arguments: groups, read: readSend, help: "Sends a request."},
			{name: "SEND MANAGER", read: readSendManager, help: "Sends a request."},
			{name: "LAG", arguments: groups, read: readLag, help: "Asks for the lag."},
			{name: "CHECK", arguments: groups, read: readCheck, help: "Tries a group."},
			{name: "REPLAY DISCARDS", arguments: "group", read: readReplayDiscards, help: "Applies discards."},
			{name: "DELETE", arguments: groups + " [!]", read: readDelete,
				help: "Removes stopped groups. It unregisters an extract, and leaves parameter files and trail files. With a wildcard it asks first, unless ! is given."},
			{name: "ADD EXTTRAIL", arguments: newTrail, read: localTrail.readAdd, help: "Gives an extract its trail. MEGABYTES is the size of a file, 500 by default."},
			{name: "ADD RMTTRAIL", arguments: newTrail, read: remoteTrail.readAdd, help: "Gives a pump its trail in another home. MEGABYTES is the size of a file, 500 by default."},
			{name: "INFO EXTTRAIL", arguments: "[trail]", read: localTrail.readInfo, help: "Shows how far extracts have written."},
			{name: "INFO RMTTRAIL", arguments: "[trail]", read: remoteTrail.readInfo, help: "Shows how far pumps have written."},
			{name: "DELETE EXTTRAIL", arguments: oldTrail, read: localTrail.readDelete, help: "Takes a trail from a stopped extract. Its files stay."},
			{name: "DELETE RMTTRAIL", arguments: oldTrail, read: remoteTrail.readDelete, help: "Takes a trail from a stopped pump. Its files stay."},
		}},
		{"Running groups", []command{
			{name: "START", arguments: groups, read: readStart, help: "Has the manager start groups. It returns when each runs, or has failed to start."},
			{name: "STOP", arguments: groups + " [!]", read: readStop, help: "Stops groups cleanly. It returns when each has stopped."},
			{name: "KILL", arguments: groups, read: readKill, help: "Ends groups at once. Nothing is lost, and AUTORESTART leaves them ABENDED."},
			{name: "WAIT", arguments: groups + " [, TIMEOUT seconds]", read: readWait,
				help: "Returns when groups have caught up. That is all that their database or trail holds now, a load included."},
			{name: "RELOAD EXTRACT", arguments: "group, TABLE table", read: readReload,
				help: "Has a running extract load tables again. Each begins with a reset, and capture goes on meanwhile."},
		}},
		{"Watching groups", []command{
			{name: "INFO ALL", read: readInfoAll, help: "Shows the state and the lag of every process."},
			{name: "INFO", arguments: groups + " [, DETAIL]", read: readInfo,
				help: "Shows where groups are, and what holds them up. DETAIL adds trails, files, the progress of a load and the cause of an abend."},
			{name: "STATUS", arguments: groups, read: readStatus, help: "Shows the state of groups."},
			{name: "STATS", read: readStats,
				arguments: groups + " [, TOTAL|DAILY|HOURLY|LATEST …] [, TABLE|TOTALSONLY table] [, REPORTRATE SEC|MIN|HR] [, RESET]",
				help:      "Counts operations since a group started. TOTALSONLY adds tables up. RESET starts LATEST again, once it has been shown."},
			{name: "VIEW REPORT", arguments: viewable, read: readViewReport, help: "Shows the report of a process. A digit after the name gives an earlier one, 0 the newest."},
			{name: "VIEW GGSEVT", read: plain(viewEvents), help: "Shows ggserr.log, the events of the whole home."},
			{name: "VIEW PARAMS", arguments: viewable, read: readViewParams, help: "Shows a parameter file, without its passwords."},
		}},
		{"Credentials", []command{
			{name: "ADD CREDENTIALSTORE", read: plain(addCredentialStore), help: "Makes an empty credential store."},
			{name: "ALTER CREDENTIALSTORE", read: readAlterCredentialStore,
				arguments: "ADD|REPLACE|DELETE USER user [, PASSWORD password] [, ALIAS alias] [, DOMAIN domain]",
				help:      "Adds, changes or removes a login. It asks for a password that is left out. The alias is by default the user."},
			{name: "INFO CREDENTIALSTORE", arguments: "[DOMAIN domain]", read: readInfoCredentialStore, help: "Lists the aliases and their users."},
			{name: "DELETE CREDENTIALSTORE", read: plain(deleteCredentialStore), help: "Removes the store and all its logins."},
		}},
		{"The shell", []command{
			{name: "OBEY", arguments: "path", read: readObey, help: "Runs the commands of a file. It goes on after one that fails, and then fails itself."},
			{name: "ALLOWNESTED", read: plain(allowNested), help: "Changes nothing: an obey file may always obey another."},
			{name: "SHELL", arguments: "text", verbatim: readShell, help: "Runs the rest of the line with /bin/sh, in the home."},
			{name: "HISTORY", arguments: "[n]", read: readHistory, help: "Lists the last commands. The default is 10."},
			{name: "HELP", arguments: "[command]", read: readHelp, help: "Lists the commands, or explains one."},
			{name: "EXIT", read: plain(exit), help: "Leaves the shell. The manager and the groups go on."},
		}},
	}
}

// A rejection is GoldenGate commands that Trailgate does not run, for one reason.
type rejection struct {
	names []string
	// builtLater tells a command that this release lacks from one that has no place here.
	builtLater bool
	instead    string
}

var rejections = []rejection{
	{[]string{"REFRESH"}, true, "stop and start the manager, which leaves the groups running"},
	{[]string{"EDIT PARAMS", "SET EDITOR"}, true, "run an editor with SHELL, as in SHELL vi dirprm/mgr.prm"},
	{[]string{"INFO PARAM"}, true, "docs/parameters.md describes each parameter"},
	{[]string{"!", "FC"}, true, "on a terminal, the up arrow and Ctrl-R bring back earlier commands"},
	{[]string{"SHOW", "VERSIONS"}, true, "INFO with DETAIL shows a group's files, and ggsci --version the release"},
	{[]string{"ADD CHECKPOINTTABLE", "INFO CHECKPOINTTABLE", "DELETE CHECKPOINTTABLE", "CLEANUP CHECKPOINTTABLE"}, true,
		"a replicat that writes files keeps its checkpoint in the home"},
	{[]string{"ADD HEARTBEATTABLE", "ALTER HEARTBEATTABLE", "INFO HEARTBEATTABLE", "DELETE HEARTBEATTABLE"}, true,
		"a quiet source is acknowledged without one"},
	{[]string{"SYNCHRONIZE"}, true, "a replicat has one thread"},
	{[]string{"CREATE WALLET", "OPEN WALLET", "ADD MASTERKEY"}, true, "trails are not encrypted"},
	{[]string{"NOALLOWNESTED"}, false, "an obey file may always obey another, though not itself"},
	{[]string{"ENCRYPT PASSWORD"}, false, "keep the password in the credential store, and write USERIDALIAS"},
	{[]string{"FLUSH SEQUENCE"}, false, "sequences are not captured; set those of a target when you switch over"},
	{[]string{"CREATE DATASTORE"}, false, "there is no monitoring agent that would read it"},
	{[]string{"CONNECT", "ADD DISTPATH", "ALTER DISTPATH", "DELETE DISTPATH", "INFO DISTPATH", "START DISTPATH", "STOP DISTPATH"}, false,
		"it belongs to Admin Client; this shell works on one home, and a pump sends trails to another"},
}

// commands lists every name that the shell knows. Those that work come first.
func commands() []command {
	var all []command
	for _, section := range sections() {
		all = append(all, section.commands...)
	}
	for _, r := range rejections {
		verdict := "is refused: "
		if r.builtLater {
			verdict = params.NotBuilt + "; "
		}
		for _, name := range r.names {
			all = append(all, command{name: name, refusal: verdict + r.instead})
		}
	}
	return all
}
