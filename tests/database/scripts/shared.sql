-- schema
CREATE TABLE tags (label VARCHAR(10), weight INT)
CREATE TABLE codes (code VARCHAR(4) PRIMARY KEY, weight INT UNIQUE)
CREATE TABLE audit (note VARCHAR(40))
CREATE SEQUENCE tickets
INSERT INTO owners (id, name, boss) VALUES (1, 'ann', NULL), (3, 'bob', 1), (5, 'cy', 1)
INSERT INTO pets (owner, kind, age) VALUES (3, 'dog', 2), (1, 'cat', 9), (3, 'cat', 4)
INSERT INTO tags VALUES ('twin', 1), ('twin', 1), ('lone', NULL)
INSERT INTO codes VALUES ('c', 1), ('b', 2), ('a', 3)
CREATE VIEW named AS SELECT id, name FROM owners WHERE id = 5

-- start
INSERT INTO audit VALUES ('started')

-- writes
INSERT INTO owners (name) VALUES ('new')
INSERT INTO owners (id, name) VALUES (2, 'in the gap')
UPDATE owners SET name = 'changed' WHERE id = ? <- 1
UPDATE owners SET boss = ? WHERE id = ? AND name IS NOT NULL <- 5 3
UPDATE owners SET name = CONCAT(name, '!') WHERE id = ? <- 1 <- 5
UPDATE owners SET id = 77 WHERE id = 5
DELETE FROM owners WHERE id = ? <- 3
DELETE FROM owners WHERE id = 5 OR id = 3
UPDATE pets SET owner = 1, kind = 'cat' WHERE age < 30
DELETE FROM pets
INSERT INTO tags VALUES ('twin', 1)
DELETE FROM tags WHERE label = 'twin'
DELETE FROM odd
UPDATE odd SET words = 'other'
UPDATE codes SET weight = weight + 10 WHERE code = 'b'
INSERT INTO owners (name) VALUES ('--'), (';')
