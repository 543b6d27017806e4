-- The sum of `weight - 1` over each row of `days`: the tasks that a sample has skipped.
CREATE TABLE skipped (
    project  INTEGER NOT NULL,
    host_id  INTEGER NOT NULL,
    day      INTEGER NOT NULL,
    resource TEXT NOT NULL,
    app      TEXT NOT NULL,
    good     INTEGER NOT NULL,
    failed   INTEGER NOT NULL,
    PRIMARY KEY (project, host_id, day, resource, app)
) WITHOUT ROWID;

CREATE VIEW skipped_entries (tasks, project, host_id, ended, resource, app, state)
AS SELECT 0, 0, 0, 0, 0, 0, 0 WHERE 0;

CREATE TRIGGER skipped_entry INSTEAD OF INSERT ON skipped_entries
WHEN new.tasks AND new.ended IS NOT NULL BEGIN
    INSERT INTO skipped VALUES (
        new.project, new.host_id, new.ended / 86400, new.resource, coalesce(new.app, ''),
        new.tasks * (new.state IN ('valid', 'pending', 'inconclusive')),
        new.tasks * (new.state IN ('error', 'invalid', 'timed_out')))
    ON CONFLICT DO UPDATE SET good = good + excluded.good, failed = failed + excluded.failed;
END;

CREATE TRIGGER skipped_by_new_task AFTER INSERT ON tasks WHEN new.weight != 1 BEGIN
    INSERT INTO skipped_entries VALUES
        (new.weight - 1, new.project, new.host_id, new.ended, new.resource, new.app, new.state);
END;

CREATE TRIGGER skipped_by_changed_task
AFTER UPDATE OF weight, host_id, ended, resource, app, state ON tasks
WHEN old.weight != 1 OR new.weight != 1 BEGIN
    INSERT INTO skipped_entries VALUES
        (1 - old.weight, old.project, old.host_id, old.ended, old.resource, old.app, old.state),
        (new.weight - 1, new.project, new.host_id, new.ended, new.resource, new.app, new.state);
END;

INSERT INTO skipped_entries SELECT weight - 1, project, host_id, ended, resource, app, state
FROM tasks WHERE weight != 1;

-- `days` with the skipped tasks added. An estimate is never below what was seen.
CREATE VIEW estimated_days AS
SELECT project, host_id, day, resource, app, first_good, last_good, good + failed AS seen,
    good + more_good AS good,
    failed + more_failed AS failed,
    errors + errors * more_failed / max(1, failed) AS errors,
    invalids + invalids * more_failed / max(1, failed) AS invalids,
    good_seconds + good_seconds * more_good / max(1, good) AS good_seconds,
    lost_seconds + lost_seconds * more_failed / max(1, failed) AS lost_seconds,
    credit + credit * more_good / max(1, good) AS credit,
    credited_seconds + credited_seconds * more_good / max(1, good) AS credited_seconds
FROM (
    SELECT d.*, max(0, coalesce(s.good, 0)) AS more_good, max(0, coalesce(s.failed, 0)) AS more_failed
    FROM days d LEFT JOIN skipped s USING (project, host_id, day, resource, app)
);

DROP INDEX tasks_weighted;
CREATE INDEX tasks_weighted ON tasks (project, ended, host_id, resource, state, weight)
    WHERE weight != 1;
CREATE INDEX tasks_picked ON tasks (project) WHERE weight = 0;
