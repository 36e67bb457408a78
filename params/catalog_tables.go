package params

// The rows of the catalog that choose tables and shape their records.

const ddlSyntax = "DDL [INCLUDE|EXCLUDE [ALL|MAPPED|UNMAPPED|OTHER] [OPTYPE operation] [OBJTYPE 'type'] [OBJNAME table] [INSTR 'text'] [SOURCECATALOG catalog]] …"

func groupTableParameters() []word {
	return []word{
		honoured("SOURCECATALOG catalog", "Gives its catalog to the two-part source names below it.", (*reader).sourceCatalog),
		honoured("GETINSERTS|IGNOREINSERTS", "Passes or drops inserts for the statements below it. Default: GETINSERTS.", (*reader).toggle),
		honoured("GETUPDATES|IGNOREUPDATES", "Passes or drops updates for the statements below it. Default: GETUPDATES.", (*reader).toggle),
		honoured("GETDELETES|IGNOREDELETES", "Passes or drops deletes for the statements below it. Default: GETDELETES.", (*reader).toggle),
		honoured("GETTRUNCATES|IGNORETRUNCATES", "Passes or drops truncates for the statements below it. With neither, DDL decides.", (*reader).toggle),
		notBuilt("SCHEMAEXCLUDE|CATALOGEXCLUDE name", "Takes a schema or a catalog out.").meanwhile("write TABLEEXCLUDE or MAPEXCLUDE with schema.*"),
		notBuilt("EXCLUDEWILDCARDOBJECTSONLY", "Makes exclusions spare the tables that are named in full."),
		notBuilt("GETUPDATEBEFORES|IGNOREUPDATEBEFORES", "Keeps or drops the before images of updates."),
		notBuilt("IGNOREAPPLOPS|GETREPLICATES|IGNOREREPLICATES", "Chooses changes by who made them."),
		noEffect("GETAPPLOPS", "Captures the changes of applications.", alwaysSo),
		noEffect("NOTRIMSPACES|NOTRIMVARSPACES|NOSPACESTONULL", "Leaves spaces alone.", alwaysSo),
		refused("TRIMSPACES|TRIMVARSPACES|SPACESTONULL", "Alters spaces.", exactValues),
	}
}

func extractAndPumpTableParameters() []word {
	return []word{
		honoured("TABLE table;", "Selects tables.", (*reader).tableRule),
		honoured("TABLEEXCLUDE table", "Takes tables out of every TABLE, above or below it.", (*reader).exclude),
	}
}

func extractTableParameters() []word {
	return []word{
		honoured(ddlSyntax, "Selects the DDL that goes into the trail. Default: none.", (*reader).ddl),
		notBuilt("NOLOGALLSUPCOLS", "Drops the before values of logged columns."),
		notBuilt("COMPRESSUPDATES|NOCOMPRESSUPDATES|NONCOMPRESSEDUPDATES|COMPRESSDELETES|NOCOMPRESSDELETES", "Keeps some or all columns of a change.").
			meanwhile("remove it: the trail has every column that the source logs, which is all of them after ADD TRANDATA … ALLCOLS"),
		noEffect("LOGALLSUPCOLS", "Keeps the before values of all logged columns.", alwaysSo),
	}
}

func pumpTableParameters() []word {
	return []word{
		honoured("PASSTHRU|NOPASSTHRU", "Sends every record of the tables below it, undecoded. Default: NOPASSTHRU.", (*reader).toggle),
		noEffect("DDL [INCLUDE ALL|MAPPED]", "Selects DDL. Any narrower filter is refused.", "a pump passes all DDL").readBy((*reader).ddl),
	}
}

func replicatTableParameters() []word {
	return []word{
		honoured("MAP table, TARGET table;", "Applies tables under a target's name. Tables that no MAP names are skipped.", (*reader).tableRule),
		honoured("MAPEXCLUDE table", "Takes source tables out of every MAP, above or below it.", (*reader).exclude),
		honoured(ddlSyntax, "Selects the DDL in the trail that is applied. Default: all.", (*reader).ddl),
		notBuilt("TABLE table, EVENTACTIONS (…);", "Acts on a table that is not applied.").meanwhile("to apply a table, write MAP"),
		notBuilt("REPERROR (code, response)", "Sets the response to an error."),
		notBuilt("DDLERROR code IGNORE|DISCARD|ABEND", "Sets the response to an error in DDL."),
		notBuilt("INSERTALLRECORDS|INSERTUPDATES|INSERTDELETES|INSERTMISSINGUPDATES", "Applies operations as inserts."),
		notBuilt("UPDATEINSERTS|UPDATEDELETES|OVERRIDEDUPS", "Applies operations as updates."),
		notBuilt("ALLOWDUPTARGETMAP", "Applies a table to the same target twice."),
		noEffect("NOINSERTALLRECORDS|NOINSERTUPDATES|NOINSERTDELETES|NOINSERTMISSINGUPDATES|NOUPDATEINSERTS|NOUPDATEDELETES|NOOVERRIDEDUPS", "Applies each operation as it is.", alwaysSo),
		noEffect("HANDLECOLLISIONS|NOHANDLECOLLISIONS", "Tolerates duplicate and missing rows.", onlyAppended),
	}
}
