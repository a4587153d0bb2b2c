SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version
