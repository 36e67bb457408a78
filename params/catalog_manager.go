package params

func managerParameters() []word {
	return []word{
		honoured("PORT port", "Sets the loopback port on which pumps connect. Default: 7809.", (*reader).managerPort),
		honoured("AUTOSTART ER|EXTRACT|REPLICAT group", "Starts these groups with the manager. Repeatable.", (*reader).autoStart),
		honoured("AUTORESTART ER|EXTRACT|REPLICAT group [, RETRIES n] [, WAITMINUTES|WAITSECONDS n] [, RESETMINUTES|RESETSECONDS n]",
			"Restarts these groups after an abend. Repeatable; the last that matches a group counts. Defaults: 2 retries, wait 2 minutes, reset 120 minutes.", (*reader).autoRestart),
		honoured("PURGEOLDEXTRACTS trail [, USECHECKPOINTS] [, MINKEEPHOURS|MINKEEPDAYS n] [, MINKEEPFILES n] [, FREQUENCYMINUTES|FREQUENCYHOURS n]",
			"Deletes trail files that every reader is past and that both minimums allow. Repeatable. Defaults: 1 file, every CHECKMINUTES.", (*reader).purgeOldExtracts),
		honoured("CHECKMINUTES n", "Sets the time between rounds of housekeeping. Default: 10.", (*reader).checkMinutes),

		notBuilt("ACCESSRULE, PROG program, IPADDR address, ALLOW|DENY", "Narrows who may connect.").meanwhile("remove it: only this host can connect"),
		notBuilt("LAGINFOSECONDS|LAGINFOMINUTES|LAGINFOHOURS|LAGCRITICALSECONDS|LAGCRITICALMINUTES|LAGCRITICALHOURS n", "Logs lag above a threshold.").meanwhile(watchLag),
		notBuilt("LAGREPORTMINUTES|LAGREPORTHOURS n", "Sets how often lag is checked.").meanwhile(watchLag),
		notBuilt("DOWNREPORTMINUTES|DOWNREPORTHOURS|UPREPORTMINUTES|UPREPORTHOURS|DOWNCRITICAL [n]", "Keeps logging stopped or running groups.").meanwhile(watchLag),
		notBuilt("BOOTDELAYMINUTES n", "Delays the manager's work at its start."),

		noEffect("STARTUPVALIDATIONDELAY|STARTUPVALIDATIONDELAYCSECS n", "Checks that a group lives some time after START.", "START waits until the group runs or has failed"),
		noEffect("DYNAMICPORTLIST|DYNAMICPORTREASSIGNDELAY value, …", "Gives ports to collectors.", "the collector listens on the manager's port"),
		noEffect("SOURCEDB|USERID|USERIDALIAS"+anyLogin, "Logs in for upkeep.", "the manager connects to no database"),
		noEffect("PURGEDDLHISTORY|PURGEDDLHISTORYALT|PURGEMARKERHISTORY|PURGEOLDHISTORY|PURGEOLDTASKS [EXTRACT|REPLICAT] …", "Purges history tables and tasks.", "there are no such tables or tasks"),
		noEffect("SYSLOG level", "Chooses what goes to the system log.", "events go to ggserr.log only"),
	}
}

const watchLag = "remove it, and have your monitor read INFO ALL"

func globalParameters() []word {
	const noOwnTables = "checkpoints are kept in files, and Trailgate has no tables there"
	return []word{
		honoured("ALLOWOUTPUTDIR directory", "Lets pumps of other homes write trails there. Repeatable.", (*reader).allowOutputDir),
		honoured("NOUSEANSISQLQUOTES|USEANSISQLQUOTES", "With NO, double quotes in the expressions of every group mark text, not a column.", (*reader).ansiQuotes),
		noEffect("CHECKPOINTTABLE|HEARTBEATTABLE|DDLTABLE|MARKERTABLE table", "Names a table of the product's own.", noOwnTables),
		noEffect("GGSCHEMA schema", "Names the schema of the product's own tables.", "Trailgate has no tables there; if a wildcard matches that schema, keep it out with TABLEEXCLUDE"),
		noEffect("TRAIL_SEQLEN_9D|USE_TRAILDEFS|ENABLECATALOGNAMES", "Numbers trail files with nine digits, or takes names and definitions from them.", alwaysSo),
		noEffect("ENABLEMONITORING|ENABLEMONITORAGENT|MGRSERVNAME|MAXGROUPS|ENABLE_HEARTBEAT_TABLE|DISABLE_HEARTBEAT_TABLE|CRYPTOENGINE|XAGENABLE [value]",
			"Sets up a monitoring server, a service, heartbeats or a limit on groups.", noSuchThing),
		noEffect("ALLOWINVISIBLEINDEXKEYS|ALLOWNONVALIDATEDKEYS|DDLRULEHINT [value]", "Lets more of Oracle's indexes serve as keys, or tunes its DDL trigger.", oracleOnly),
		noEffect("TRAILBYTEORDER order", "Sets the byte order of trails.", "Trailgate has one trail format of its own"),
		noEffect("SYSLOG level", "Chooses what goes to the system log.", "events go to ggserr.log only"),
		notBuilt("CREDENTIALSTORELOCATION|WALLETLOCATION|MASTERKEYNAME value", "Says where logins and keys are kept.").meanwhile("remove it: the credential store is in dircrd"),
		notBuilt("OUTPUTFILEUMASK mask", "Sets the permissions of trail files."),
		notBuilt("ALLOWNULLABLEKEYS|NOALLOWNULLABLEKEYS|NAMEMATCHEXACT|NAMEMATCHIGNORECASE|NAMEMATCHNOWARNING|EXCLUDETAG …", "Changes how keys, names and tags are matched."),
		refused("NO_USE_TRAILDEFS", "Ignores the definitions in trails.", "values are always read as the trail describes them; remove it"),
		refused("SESSIONCHARSET|NAMECCSID value", "Converts text.", exactValues),
		refused("TRAIL_SEQLEN_6D", "Numbers trail files with six digits.", "trail files have nine digits; remove it"),
	}
}
