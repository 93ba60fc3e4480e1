CREATE TABLE IF NOT EXISTS collections (
    name TEXT PRIMARY KEY,
    epoch TEXT NOT NULL,
    header BLOB NOT NULL,
    sequence INTEGER NOT NULL DEFAULT 0,
    token TEXT NOT NULL DEFAULT '',
    log_bytes INTEGER NOT NULL DEFAULT 0,
    turn_writer TEXT,
    turn_given REAL
);
CREATE TABLE IF NOT EXISTS log (epoch TEXT, sequence INTEGER, token TEXT, entry BLOB, PRIMARY KEY (epoch, sequence));
CREATE TABLE IF NOT EXISTS documents (epoch TEXT, number INTEGER, record BLOB, PRIMARY KEY (epoch, number));
CREATE TABLE IF NOT EXISTS models (epoch TEXT, slot TEXT, part INTEGER, bytes BLOB, PRIMARY KEY (epoch, slot, part));
CREATE TABLE IF NOT EXISTS buckets (epoch TEXT, slot TEXT, member BLOB, PRIMARY KEY (epoch, slot, member)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS drops (serial INTEGER PRIMARY KEY, epoch TEXT NOT NULL, swept INTEGER NOT NULL);
