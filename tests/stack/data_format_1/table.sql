BEGIN TRANSACTION;
CREATE TABLE items (pk TEXT, sk TEXT, ttl REAL, item TEXT NOT NULL, PRIMARY KEY (pk, sk));
INSERT INTO "items" VALUES('用户','kept',NULL,'{"pk": {"S": "\u7528\u6237"}, "sk": {"S": "kept"}, "text": {"S": "hello"}}');
COMMIT;
