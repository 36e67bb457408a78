package params

import "slices"

// Reasons that several words share.
const (
	alwaysSo     = "Trailgate always works this way"
	ownBuffers   = "Trailgate sizes its own buffers"
	onlyAppended = "files are only appended to, so rows cannot collide"
	noPlugIns    = "Trailgate loads no plug-ins, and skipping this one could change the data; remove it only if the data is right without it"
	wholeRows    = "the source is not queried for single rows; remove it, and log whole rows with ADD TRANDATA … ALLCOLS"
	exactValues  = "Trailgate passes values on exactly as the source has them; remove it, and convert them where they are read"
)

// catalog is the table of parameters: every word that a parameter file may start a statement with, and its verdict.
// To honour a word, give its row a read function. docs/parameters.md is checked against it.
func catalog() []word {
	return slices.Concat(
		in(allFiles,
			honoured("CHARSET UTF-8|ASCII", "Names the encoding of this file. Any other is refused.", (*reader).charset),
		),
		in(groupFiles|managerFile, languageParameters()...),
		in(groupFiles, groupParameters()...),
		in(groupFiles, groupTableParameters()...),
		in(extractFile|pumpFile, extractAndPumpParameters()...),
		in(extractFile|pumpFile, extractAndPumpTableParameters()...),
		in(extractFile, extractParameters()...),
		in(extractFile, extractTableParameters()...),
		in(pumpFile, pumpParameters()...),
		in(pumpFile, pumpTableParameters()...),
		in(replicatFile, replicatParameters()...),
		in(replicatFile, replicatTableParameters()...),
		in(managerFile, managerParameters()...),
		in(globalsFile, globalParameters()...),
	)
}

func in(kinds fileKinds, rows ...word) []word {
	for i := range rows {
		rows[i].kinds = kinds
	}
	return rows
}

func languageParameters() []word {
	return []word{
		notBuilt("MACRO #name [PARAMS (#parameter, …)] BEGIN text END;", "Defines a macro.").meanwhile("write out its text where it is called"),
		notBuilt("MACROCHAR character", "Replaces # as the start of a macro's name."),
		notBuilt("INCLUDE|OBEY file", "Reads another file in place.").meanwhile("copy the text of that file here"),
		noEffect("LIST|NOLIST|CMDTRACE [ON|OFF|DETAIL]", "Shapes the echo of the file.", "the report always shows the whole file"),
		notBuilt("SETENV (name = value)", "Sets an environment variable. NLS_LANG and ORACLE_HOME are accepted, to no effect.").readBy((*reader).setEnv),
		notBuilt("GETENV (name)", "Prints an environment variable in the report."),
		refused("DEFSFILE file", "Names the output of DEFGEN.", "this file is for DEFGEN, a step that is not needed, since each trail file describes its own tables"),
	}
}

func groupParameters() []word {
	return []word{
		honoured("CHECKPOINTSECS seconds", "Sets the time between checkpoints. Default: 10.", (*reader).checkpointSecs),

		notBuilt("REPORTCOUNT [EVERY] n RECORDS|SECONDS|MINUTES|HOURS [, RATE]", "Writes progress to the report.").meanwhile("remove it, and use the command STATS"),
		notBuilt("REPORT|REPORTROLLOVER|DISCARDROLLOVER [AT hh:mi] [ON day]", "Writes statistics, or ages a file, on a schedule."),
		notBuilt("DISCARDFILE file [, APPEND|PURGE] [, MEGABYTES n]", "Names the file for rejected records.").meanwhile("remove it, since no record is ever discarded"),
		notBuilt("BEGIN|END time", "Bounds a one-off run."),
		notBuilt("EXTFILE file [, PURGE|APPEND] [, MEGABYTES n]", "Names the file of a one-off run."),
		notBuilt("CHECKPARAMS", "Checks the file and exits."),
		notBuilt("CACHEMGR CACHESIZE size [, CACHEDIRECTORY path]", "Bounds the memory for open transactions."),
		notBuilt("SQLEXEC 'sql' [EVERY n unit|ONEXIT]", "Runs SQL."),
		withOptions("DDLOPTIONS option, …", "Tunes the handling of DDL.",
			notBuilt("REPORT|GETAPPLOPS|IGNOREAPPLOPS|GETREPLICATES|IGNOREREPLICATES", "Reports DDL, or chooses it by who ran it."),
			noEffect("ADDTRANDATA|UPDATEMETADATA", "Follows new and changed tables.", alwaysSo),
		),
		withOptions("DBOPTIONS option, …", "Tunes the connection to a database.",
			notBuilt("HOST|CONNECTIONPORT value", "Gives the address of MySQL."),
			notBuilt("DEFERREFCONST|SUPPRESSTRIGGERS|NOSUPPRESSTRIGGERS", "Defers foreign keys or mutes triggers."),
			notBuilt("SETTAG tag", "Tags the replicat's own changes."),
			noEffect("ALLOWUNUSEDCOLUMN", "Tolerates unused columns.", alwaysSo),
			noEffect("INTEGRATEDPARAMS (…)", "Tunes Oracle's apply server.", "there is no such server"),
			refused("ENABLE_INSTANTIATION_FILTERING", "Skips what Data Pump has loaded.", "load with ADD EXTRACT … INITIALLOAD instead"),
		),

		noEffect("STATOPTIONS RESETREPORTSTATS|REPORTFETCH|REPORTDETAIL", "Shapes statistics.", "statistics have one layout"),
		noEffect("EOFDELAY|EOFDELAYCSECS|FLUSHSECS|FLUSHCSECS n", "Sets how often to poll or flush.", "trails are flushed and read as soon as they are idle"),
		noEffect("NUMFILES|ALLOCFILES|FUNCTIONSTACKSIZE n", "Sizes internal tables.", ownBuffers),
		noEffect("DYNAMICRESOLUTION|NODYNAMICRESOLUTION", "Sets when tables are resolved.", "a table is resolved when it is first met"),
		noEffect("WILDCARDRESOLVE DYNAMIC", "Sets when wildcards are resolved.", "a table is resolved when it is first met"),
		noEffect("BR|RECOVERYOPTIONS option, …", "Tunes recovery.", "a group recovers from its trail and its checkpoint"),
		noEffect("TRACE|TRACE2|WARNRATE value", "Traces, or paces warnings.", "there are no trace files, and each warning is reported"),
		noEffect("DECRYPTTRAIL [algorithm]", "Decrypts the input trail.", "the header of a trail says how to read it"),

		refused("CUSEREXIT|VAM library …", "Loads a plug-in.", noPlugIns),
		refused("FORMATASCII|FORMATSQL|FORMATXML|OUTPUTFORMAT …", "Writes text in place of a trail.", "a trail has one format; add a replicat that writes files"),
		refused("SOURCECHARSET|CHARMAP|REPLACEBADCHAR|REPLACEBADNUM|SOURCETIMEZONE|COLMATCH …", "Alters values.", exactValues),
	}
}

func extractAndPumpParameters() []word {
	return []word{
		honoured("EXTRACT group", "Names the group. It must be the group that reads this file.", (*reader).groupName),
		notBuilt("RMTFILE file [, PURGE|APPEND] [, MEGABYTES n]", "Names the remote file of a one-off run."),
		notBuilt("ENCRYPTTRAIL [AES128|AES192|AES256] [KEYNAME key]", "Encrypts the trails below it."),
		noEffect("NOENCRYPTTRAIL", "Leaves the trails below it in the clear.", alwaysSo),
		refused("RMTTASK REPLICAT, GROUP group", "Starts a load in another home.", "a peer can start nothing; load with ADD EXTRACT … INITIALLOAD instead"),
	}
}

func extractParameters() []word {
	return []word{
		honoured("SOURCEDB url [, USERID user, PASSWORD password | USERIDALIAS alias [DOMAIN domain]]", "Names the database to capture from.", (*reader).sourceDB),
		honoured("USERID user [, PASSWORD password]", "Gives the login, in place of the URL's.", (*reader).userID),
		honoured("USERIDALIAS alias [DOMAIN domain]", "Takes the login from the credential store.", (*reader).userID),
		honoured("EXTTRAIL trail", "Names the one trail that the extract writes.", (*reader).outputTrail),
		honoured("LOADOPTIONS [PARALLELISM n] [, MAXMBPS n]", "Sets how many readers load tables at once, and the most megabytes they read in a second.", (*reader).loadOptions),

		notBuilt("RMTHOST|RMTTRAIL …", "Sends to another home with no pump.").meanwhile("write an EXTTRAIL, and send it with a pump: ADD EXTRACT <group>, EXTTRAILSOURCE <trail>"),
		notBuilt("SOURCEISTABLE", "Makes the run a one-off load.").meanwhile("load with ADD EXTRACT … INITIALLOAD instead"),
		notBuilt("WARNLONGTRANS time [, CHECKINTERVAL time]", "Warns of transactions that stay open."),
		withOptions("TRANLOGOPTIONS option, …", "Tunes the reading of the log.",
			notBuilt("EXCLUDEUSER|EXCLUDEUSERID|EXCLUDETAG|FILTERTABLE value", "Drops transactions by who made them."),
			notBuilt("SOURCE_OS_TIMEZONE|PERFORMANCEPROFILE value", "Sets the zone of commit times, or fetch sizes."),
			noEffect("INTEGRATEDPARAMS (…)", "Tunes Oracle's mining server.", "there is no such server"),
			noEffect("DBLOGREADER", "Reads the log through the database.", alwaysSo),
			noEffect("DBLOGREADERBUFSIZE|BUFSIZE|_READAHEADCOUNT n", "Sizes buffers.", ownBuffers),
			noEffect("ASMUSER|ASMPASSWORD value", "Logs in to ASM.", "the log is read through the database"),
		),
		withOptions("FETCHOPTIONS option, …", "Tunes queries for columns that the log lacks.",
			noEffect("USESNAPSHOT|NOUSESNAPSHOT|USELATESTVERSION|NOUSELATESTVERSION", "Sets which version of a row is fetched.", "the source is not queried for single rows"),
			refused("FETCHPKUPDATECOLS|MISSINGCOLS", "Fetches missing columns.", wholeRows),
		),
		withOptions("THREADOPTIONS option, …", "Tunes the readers of RAC logs.",
			noEffect("MAXCOMMITPROPAGATIONDELAY|IOLATENCY|INQUEUESIZE|OUTQUEUESIZE|EOFDELAYMS n", "Paces the readers.", "the database merges its own logs"),
			refused("PROCESSTHREADS SELECT|EXCEPT threads", "Reads only some logs.", "it would drop the changes of the other threads; remove it"),
		),

		noEffect("UPDATERECORDFORMAT FULL|COMPACT", "Puts both images of an update in one record.", "both images are always in one record"),
		refused("SEQUENCE sequence;", "Replicates sequences.", "sequences are not captured, so those of a target would fall behind; remove it, and set them when you switch over"),
	}
}

func pumpParameters() []word {
	return []word{
		honoured("RMTHOST host, MGRPORT port [, COMPRESS] [, TIMEOUT seconds]", "Names the manager to send to. Default TIMEOUT: 60.", (*reader).remoteHost),
		honoured("RMTTRAIL trail", "Names the one trail that the pump writes in the other home.", (*reader).outputTrail),
		notBuilt("EXTTRAIL trail", "Writes a local trail.").meanwhile("let the replicat read the extract's trail, or write RMTHOST and RMTTRAIL"),
		noEffect("SOURCEDB|USERID|USERIDALIAS login [, PASSWORD password | USERID … | USERIDALIAS …]", "Logs in to look up definitions.", "a pump finds the definitions in the trail"),
		noEffect("SEQUENCE sequence;", "Sends sequences.", "no trail holds sequences"),
		noEffect("WARNLONGTRANS time [, CHECKINTERVAL time]", "Warns of transactions that stay open.", "a trail holds only committed transactions"),
	}
}

func replicatParameters() []word {
	const databasesOnly = "it tunes a database target"
	return []word{
		honoured("REPLICAT group", "Names the group. It must be the group that reads this file.", (*reader).groupName),
		honoured("TARGETDB LIBFILE libggjava.so [SET property=file]", "Writes files as a properties file says. Default: dirprm/<group>.properties. No library is loaded.", (*reader).targetDB),
		honoured("GROUPTRANSOPS n", "Sets the least number of operations that are applied together. Default: 1000.", (*reader).transOps),

		notBuilt("SPECIALRUN", "Makes the run a one-off load."),
		notBuilt("APPLYNOOPUPDATES|ALLOWNOOPUPDATES", "Applies or tolerates an update that changes nothing."),
		notBuilt("HANDLETPKUPDATE", "Survives keys that collide for a moment."),
		notBuilt("DEFERAPPLYINTERVAL n unit", "Delays apply."),

		noEffect("USERID|USERIDALIAS login [, PASSWORD password]", "Logs in to a database target.", "a replicat that writes files logs in to no database"),
		noEffect("SOURCEDEFS|ASSUMETARGETDEFS [file]", "Says where definitions come from. OVERRIDE is refused.", "each trail file describes its own tables").readBy((*reader).definitions),
		noEffect("BATCHSQL [option n] …", "Batches statements.", databasesOnly),
		noEffect("MAXTRANSOPS n", "Splits large transactions.", "memory does not grow with the size of a transaction"),
		noEffect("MAP_PARALLELISM|APPLY_PARALLELISM|MIN_APPLY_PARALLELISM|MAX_APPLY_PARALLELISM|SPLIT_TRANS_RECS n", "Tunes a parallel replicat.", databasesOnly),
		noEffect("PURGEOLDEXTRACTS", "Deletes trail files that have been read.", "only the manager purges, by the PURGEOLDEXTRACTS of mgr.prm"),
		refused("BULKLOAD", "Loads through SQL*Loader.", "load with ADD EXTRACT … INITIALLOAD instead"),
	}
}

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
		notBuilt("LAGINFOSECONDS|LAGINFOMINUTES|LAGINFOHOURS|LAGCRITICALSECONDS|LAGCRITICALMINUTES|LAGCRITICALHOURS n", "Logs lag above a threshold."),
		notBuilt("LAGREPORTMINUTES|LAGREPORTHOURS n", "Sets how often lag is checked."),
		notBuilt("DOWNREPORTMINUTES|DOWNREPORTHOURS|UPREPORTMINUTES|UPREPORTHOURS|DOWNCRITICAL [n]", "Keeps logging stopped or running groups."),
		notBuilt("BOOTDELAYMINUTES n", "Delays the manager's work at its start."),
		notBuilt("STARTUPVALIDATIONDELAY|STARTUPVALIDATIONDELAYCSECS n", "Checks that a group lives some time after START.").meanwhile("remove it: START waits until the group runs or has failed"),

		noEffect("DYNAMICPORTLIST|DYNAMICPORTREASSIGNDELAY value, …", "Gives ports to collectors.", "the collector listens on the manager's port"),
		noEffect("SOURCEDB|USERID|USERIDALIAS login [, PASSWORD password | USERID … | USERIDALIAS …]", "Logs in for upkeep.", "the manager connects to no database"),
		noEffect("PURGEDDLHISTORY|PURGEMARKERHISTORY|PURGEOLDTASKS [EXTRACT|REPLICAT] …", "Purges history tables and tasks.", "there are no such tables or tasks"),
		noEffect("SYSLOG level", "Chooses what goes to the system log.", "events go to ggserr.log only"),
	}
}

func globalParameters() []word {
	return []word{
		honoured("ALLOWOUTPUTDIR directory", "Lets pumps of other homes write trails there. Repeatable.", (*reader).allowOutputDir),
		notBuilt("CHECKPOINTTABLE|HEARTBEATTABLE table", "Names a table of the product's own."),
		notBuilt("GGSCHEMA schema", "Names the schema of the product's own tables.").meanwhile("remove it, and keep that schema out with TABLEEXCLUDE"),
		notBuilt("NOUSEANSISQLQUOTES", "Makes double quotes mark literals."),
		noEffect("USEANSISQLQUOTES|TRAIL_SEQLEN_9D", "Makes double quotes mark names, or numbers trail files with nine digits.", alwaysSo),
		noEffect("ENABLEMONITORING|MGRSERVNAME|MAXGROUPS [value]", "Sets up a monitoring server, a Windows service or a limit on groups.", "there is no such thing to set"),
		noEffect("SYSLOG level", "Chooses what goes to the system log.", "events go to ggserr.log only"),
		refused("TRAIL_SEQLEN_6D", "Numbers trail files with six digits.", "trail files have nine digits; remove it"),
	}
}
