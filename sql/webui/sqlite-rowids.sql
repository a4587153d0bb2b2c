-- The ends of chat_message. SQLite seeks each only if it is asked for alone.
SELECT (SELECT min(rowid) FROM chat_message), (SELECT max(rowid) FROM chat_message)
