-- schema
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'
CREATE TABLE owners (id BIGINT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL, boss BIGINT, FOREIGN KEY (boss) REFERENCES owners (id)) AUTO_INCREMENT = 10
CREATE TABLE pets (id INT AUTO_INCREMENT PRIMARY KEY, owner BIGINT NOT NULL, kind ENUM('cat', 'dog'), age INT CHECK (age < 30), months INT AS (age * 12), FOREIGN KEY (owner) REFERENCES owners (id) ON DELETE CASCADE)
CREATE TABLE tags (label VARCHAR(10), weight INT)
CREATE TABLE codes (code VARCHAR(4) PRIMARY KEY, weight INT UNIQUE)
CREATE TABLE audit (note VARCHAR(40))
CREATE SEQUENCE tickets
CREATE TABLE odd (id INT AUTO_INCREMENT PRIMARY KEY, words TEXT CHARACTER SET utf8mb4, bytes BLOB, price DECIMAL(30, 10), ratio DOUBLE, small FLOAT, seen DATETIME(6), flag TINYINT(1), bits BIT(9), doc JSON, place POINT, hidden INT INVISIBLE, touched TIMESTAMP DEFAULT '2001-02-03 04:05:06' ON UPDATE CURRENT_TIMESTAMP)
INSERT INTO odd (id, words, bytes, price, ratio, small, seen, flag, bits, doc, place, hidden) VALUES (0, CONCAT('a\'\\\t\n', _utf8mb4 x'F09F9880'), x'00ff80', 12345678901234567890.1234567891, 0.30000000000000004, 1.0000001, '0000-00-00', 7, b'100000001', '{"a": 1}', POINT(1, 2), 42)
INSERT INTO odd (id) VALUES (1)
INSERT INTO owners (id, name, boss) VALUES (1, 'ann', NULL), (3, 'bob', 1), (5, 'cy', 1)
INSERT INTO pets (owner, kind, age) VALUES (3, 'dog', 2), (1, 'cat', 9), (3, 'cat', 4)
INSERT INTO tags VALUES ('twin', 1), ('twin', 1), ('lone', NULL)
INSERT INTO codes VALUES ('c', 1), ('b', 2), ('a', 3)
CREATE VIEW named AS SELECT id, name FROM owners WHERE id = 5
CREATE TRIGGER noting AFTER DELETE ON codes FOR EACH ROW INSERT INTO audit VALUES (OLD.code)
CREATE TRIGGER weighing BEFORE INSERT ON codes FOR EACH ROW SET NEW.weight = NEW.weight + 100
CREATE PROCEDURE wipe() DELETE FROM tags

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
UPDATE pets SET owner = 1, kind = 'cat'
DELETE FROM pets
INSERT INTO tags VALUES ('twin', 1)
DELETE FROM tags WHERE label = 'twin'
DELETE FROM odd
UPDATE odd SET words = 'other'
UPDATE codes SET weight = weight + 10 WHERE code = 'b'
/* a comment */ UPDATE named SET name = 'through a view'
INSERT INTO owners (name) VALUES ('--'), (';')
INSERT INTO tags VALUES ('ticket', NEXT VALUE FOR tickets)
INSERT INTO codes VALUES ('a', 30), ('z', 31) ON DUPLICATE KEY UPDATE weight = 30
REPLACE INTO owners (id, name) VALUES (3, 'replaced')
TRUNCATE TABLE pets
DELETE FROM codes
CALL wipe()
