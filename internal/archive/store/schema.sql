-- Users may query the tables apps, requests, containers and nodes. The others are allot's own.
-- PRAGMA user_version rises if a column of those four changes. This is version 1, and upgrade.go
-- brings it up to date, which gives apps two more columns:
--   source        the app's source, or empty. Two sources may use one name.
--   inherited_by  for an app from before apps had sources, the source that its later records name.
--                 The app is listed and summed in that source.
--
-- Times are Unix milliseconds, and 0 until they have come. folded is a name with its letter case folded.
-- waiting, running, succeeded, failed and cancelled count containers, each once however many attempts
-- it took. They still count those that were deleted.

-- partition is that of the app's first request, and message is the start of the cause of its latest failure.
CREATE TABLE apps (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL, folded TEXT NOT NULL, user TEXT NOT NULL, queue TEXT NOT NULL, partition TEXT NOT NULL, state TEXT NOT NULL,
  submitted INTEGER NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL,
  waiting INTEGER NOT NULL, running INTEGER NOT NULL, succeeded INTEGER NOT NULL, failed INTEGER NOT NULL, cancelled INTEGER NOT NULL,
  requests INTEGER NOT NULL, open_requests INTEGER NOT NULL, unknown_requests INTEGER NOT NULL, message TEXT NOT NULL
);
CREATE INDEX apps_folded ON apps (folded);
CREATE INDEX apps_user ON apps (user);
CREATE INDEX apps_queue ON apps (queue);
CREATE INDEX apps_state ON apps (state);
CREATE INDEX apps_submitted ON apps (submitted);
CREATE INDEX apps_started ON apps (started);
CREATE INDEX apps_ended ON apps (ended);
CREATE INDEX apps_waiting ON apps (waiting);
CREATE INDEX apps_running ON apps (running);
CREATE INDEX apps_succeeded ON apps (succeeded);
CREATE INDEX apps_failed ON apps (failed);
CREATE INDEX apps_cancelled ON apps (cancelled);
CREATE INDEX apps_message ON apps (message);

-- resources, the size of one container, and tags are JSON objects. accepted is 0 if history never saw the accept.
-- Then, as for an accept of the first release, count and waiting are 0 until the request is done.
CREATE TABLE requests (
  id INTEGER PRIMARY KEY,
  app_id INTEGER NOT NULL, name TEXT NOT NULL, folded TEXT NOT NULL, user TEXT NOT NULL, queue TEXT NOT NULL, partition TEXT NOT NULL,
  resources TEXT NOT NULL, tags TEXT NOT NULL, state TEXT NOT NULL, accepted INTEGER NOT NULL, count INTEGER NOT NULL,
  submitted INTEGER NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL,
  waiting INTEGER NOT NULL, running INTEGER NOT NULL, succeeded INTEGER NOT NULL, failed INTEGER NOT NULL, cancelled INTEGER NOT NULL,
  expired INTEGER NOT NULL
);
CREATE INDEX requests_folded ON requests (app_id, folded);
CREATE INDEX requests_submitted ON requests (app_id, submitted);
CREATE INDEX requests_ended ON requests (ended);

-- Each attempt is a row, and number is its index in the request. status is that of its end, or running, or
-- unknown, for which ended equals started. partition is the request's while it runs, and then that of its end,
-- which for a borrowed node is the lender's. exit_code is NULL if the worker gave none.
CREATE TABLE containers (
  id INTEGER PRIMARY KEY,
  app_id INTEGER NOT NULL, request_id INTEGER NOT NULL, number INTEGER NOT NULL, attempt INTEGER NOT NULL,
  node TEXT NOT NULL, partition TEXT NOT NULL, status TEXT NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL,
  wait_ms INTEGER NOT NULL, run_ms INTEGER NOT NULL, will_retry INTEGER NOT NULL,
  exit_code INTEGER, signal TEXT NOT NULL, peak_memory_mb INTEGER NOT NULL, message TEXT NOT NULL
);
CREATE INDEX containers_request ON containers (request_id, number, attempt);
CREATE INDEX containers_app ON containers (app_id, started);
CREATE INDEX containers_app_node ON containers (app_id, node);
CREATE INDEX containers_node ON containers (node, started);
CREATE INDEX containers_node_status ON containers (node, status);
CREATE INDEX containers_started ON containers (started);
CREATE INDEX containers_ended ON containers (ended);

CREATE TABLE nodes (name TEXT PRIMARY KEY, state TEXT NOT NULL, reason TEXT NOT NULL, changed INTEGER NOT NULL) WITHOUT ROWID;

CREATE VIRTUAL TABLE app_names USING fts5(folded, content = apps, content_rowid = id, columnsize = 0, tokenize = 'trigram case_sensitive 1');

-- rollup.go says what these rows mean.
CREATE TABLE rollups (
  tagged INTEGER NOT NULL, span INTEGER NOT NULL, start INTEGER NOT NULL, account TEXT NOT NULL, changes BLOB NOT NULL,
  PRIMARY KEY (tagged, span, start, account)
) WITHOUT ROWID;

CREATE TABLE progress (place BLOB NOT NULL, last_id INTEGER NOT NULL, pruned_before INTEGER NOT NULL, missing_before INTEGER NOT NULL);
INSERT INTO progress VALUES (x'', 0, 0, 0);
