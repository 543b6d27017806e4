CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

CREATE TABLE projects (
    id            INTEGER PRIMARY KEY,
    site          TEXT NOT NULL UNIQUE,
    record        TEXT NOT NULL DEFAULT '{}',  -- a ProjectRecord
    cursor        TEXT,                        -- the reader's own
    pruned_before INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE outages (
    project INTEGER NOT NULL REFERENCES projects,
    start   INTEGER NOT NULL,
    finish  INTEGER NOT NULL,
    PRIMARY KEY (project, start)
) WITHOUT ROWID;

CREATE TABLE hosts (
    seq            INTEGER PRIMARY KEY,
    project        INTEGER NOT NULL REFERENCES projects,
    id             INTEGER NOT NULL,
    name           TEXT,
    cpid           TEXT,
    created        INTEGER,
    last_contact   INTEGER,
    os             TEXT,
    cpu            TEXT,
    gpu            TEXT,
    gpu_driver     TEXT,
    client_version TEXT,
    checked_at     REAL,
    described_at   REAL,
    gone           INTEGER NOT NULL DEFAULT 0,
    tasks_changed  INTEGER NOT NULL DEFAULT 0,
    assessment     TEXT NOT NULL DEFAULT '{}',
    silence        TEXT,
    quotas         TEXT NOT NULL DEFAULT '{}',
    quotas_read_at REAL,
    tasks_total    INTEGER NOT NULL DEFAULT 0,
    failures_total INTEGER NOT NULL DEFAULT 0,
    wasted_seconds REAL NOT NULL DEFAULT 0,
    UNIQUE (project, id)
);

-- The latest contact that we know of in each hour. It gives a host's pace.
CREATE TABLE contacts (
    project INTEGER NOT NULL,
    host_id INTEGER NOT NULL,
    hour    INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    PRIMARY KEY (project, host_id, hour)
) WITHOUT ROWID;

CREATE TABLE changes (
    project     INTEGER NOT NULL,
    host_id     INTEGER NOT NULL,
    what        TEXT NOT NULL,
    old         TEXT NOT NULL,
    new         TEXT NOT NULL,
    last_seen   INTEGER NOT NULL,
    first_seen  INTEGER NOT NULL
);
CREATE INDEX changes_by_host ON changes (project, host_id);

-- '' stands for an app or version that the site does not name.
CREATE TABLE app_versions (
    project    INTEGER NOT NULL,
    host_id    INTEGER NOT NULL,
    resource   TEXT NOT NULL,
    app        TEXT NOT NULL,
    version    TEXT NOT NULL,
    first_sent INTEGER NOT NULL,
    last_sent  INTEGER NOT NULL,
    PRIMARY KEY (project, host_id, resource, app, version)
) WITHOUT ROWID;

-- Many tasks share one.
CREATE TABLE diagnoses (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, json TEXT NOT NULL);

CREATE TABLE tasks (
    project     INTEGER NOT NULL REFERENCES projects,
    id          INTEGER NOT NULL,
    state       TEXT NOT NULL,
    name        TEXT,
    workunit_id INTEGER,
    host_id     INTEGER NOT NULL,
    exit_status INTEGER,
    sent        INTEGER,
    received    INTEGER,
    deadline    INTEGER,
    run_seconds REAL,
    cpu_seconds REAL,
    app         TEXT,
    app_version TEXT,
    plan_class  TEXT,
    platform    TEXT,
    resource    TEXT NOT NULL,
    ended       INTEGER,
    listed      TEXT NOT NULL,               -- the state before a task page corrected it
    verdict_at  INTEGER,                     -- when we learnt that it is valid or invalid
    counted     INTEGER NOT NULL DEFAULT 0,  -- 0 not yet, 1 in tasks_total, 2 for good
    is_open     INTEGER NOT NULL DEFAULT 0,  -- its state may still change
    is_bad      INTEGER NOT NULL DEFAULT 0,  -- it ended in a state that has a cause
    purged      INTEGER NOT NULL DEFAULT 0,
    stale       INTEGER NOT NULL DEFAULT 0,  -- it must be explained again
    turn        INTEGER,                     -- set while its page is wanted
    cause       TEXT,
    blame       TEXT,
    diagnosis   INTEGER,
    sample_id   INTEGER,                     -- the task whose page the diagnosis rests on
    PRIMARY KEY (project, id)
) WITHOUT ROWID;

CREATE INDEX tasks_by_host ON tasks (project, host_id, resource, ended, state);
CREATE INDEX tasks_open ON tasks (project) WHERE is_open;
CREATE INDEX tasks_bad ON tasks (project, ended, host_id, state, cause, blame) WHERE is_bad;
CREATE INDEX tasks_stale ON tasks (project, ended) WHERE stale;
CREATE INDEX tasks_wanted ON tasks (project, turn) WHERE turn IS NOT NULL;
CREATE INDEX tasks_lacking_exit ON tasks (project, ended)
    WHERE is_bad AND exit_status IS NULL AND received IS NOT NULL AND NOT purged;

-- Tasks ever stored. Pruning leaves it alone, so that it can be held against a site's counts.
CREATE TABLE tallies (
    project INTEGER NOT NULL,
    host_id INTEGER NOT NULL,
    state   TEXT NOT NULL,
    tasks   INTEGER NOT NULL,
    PRIMARY KEY (project, host_id, state)
) WITHOUT ROWID;

CREATE TRIGGER tally_new AFTER INSERT ON tasks BEGIN
    INSERT INTO tallies VALUES (new.project, new.host_id, new.state, 1)
        ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;

CREATE TRIGGER tally_changed AFTER UPDATE OF state, host_id ON tasks
WHEN new.state != old.state OR new.host_id != old.host_id BEGIN
    UPDATE tallies SET tasks = tasks - 1
        WHERE (project, host_id, state) = (old.project, old.host_id, old.state);
    INSERT INTO tallies VALUES (new.project, new.host_id, new.state, 1)
        ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;

-- The task pages that were read.
CREATE TABLE samples (
    project       INTEGER NOT NULL,
    task_id       INTEGER NOT NULL,
    read_at       REAL NOT NULL,
    finding       TEXT NOT NULL,
    rules_version TEXT NOT NULL,
    copies        TEXT,
    copies_due    REAL,                      -- null once they can tell no more
    stderr        BLOB NOT NULL,             -- UTF-8, compressed with zlib
    PRIMARY KEY (project, task_id),
    FOREIGN KEY (project, task_id) REFERENCES tasks ON DELETE CASCADE
);
CREATE INDEX samples_waiting ON samples (project, copies_due) WHERE copies_due IS NOT NULL;

CREATE TABLE alerts (id INTEGER PRIMARY KEY AUTOINCREMENT, json TEXT NOT NULL);

CREATE TABLE outbox (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    alert_id INTEGER,
    queued   REAL NOT NULL,
    json     TEXT NOT NULL
);

-- A destination is known by a digest of its URL, which holds secrets.
CREATE TABLE deliveries (
    message     INTEGER NOT NULL REFERENCES outbox ON DELETE CASCADE,
    destination TEXT NOT NULL,
    PRIMARY KEY (message, destination)
) WITHOUT ROWID;

CREATE TABLE destinations (id TEXT PRIMARY KEY, label TEXT NOT NULL, error TEXT) WITHOUT ROWID;
