-- Keeps the index of the write-ahead log in memory, in place of a -shm file.
PRAGMA locking_mode = EXCLUSIVE
