-- Cursors need a transaction, and this one cannot write.
BEGIN READ ONLY
