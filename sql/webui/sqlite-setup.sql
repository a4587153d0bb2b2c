-- A scan reads each page once, so a cache that fits the processor's own beats a larger one or mmap.
-- Nothing in the file may run code.
PRAGMA cache_size = -512;
PRAGMA trusted_schema = OFF;
