-- Mapping the file spares a system call and a copy for each page. Nothing in it may run code.
PRAGMA mmap_size = 1099511627776;
PRAGMA trusted_schema = OFF;
