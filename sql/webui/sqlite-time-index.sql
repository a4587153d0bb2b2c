-- A row if an index of chat_message begins with created_at.
SELECT 1 FROM pragma_index_list('chat_message') l, pragma_index_info(l.name) i
WHERE i.seqno = 0 AND i.name = 'created_at' AND NOT l.partial
