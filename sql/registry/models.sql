-- Every model row, with whichever columns this release has.
SELECT * FROM model
