PRAGMA user_version = 1;
CREATE TABLE records (owner TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (owner, kind, id));
INSERT INTO records VALUES ('ada', 'PracticeTemplate', 't1', '{"id_": "t1", "title": "Push", "description": "", "duration": null,
  "prescriptions": [{"name": "Workout", "position": 1, "block": "workout", "prescribed_rounds": 1, "movements": [{"name": "bench press",
  "position": 1, "metric_unit": "iterative", "metric_value": 8.0, "movement_class": "strength", "prescribed_sets": 3, "rest_duration": null,
  "sets": [{"position": 1, "reps": 8, "duration": null, "rest_duration": null, "load_value": 60.0, "load_unit": "kilograms"}]}]}]}');
