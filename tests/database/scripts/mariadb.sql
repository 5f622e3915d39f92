-- schema
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'
CREATE TABLE owners (id BIGINT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL, boss BIGINT, FOREIGN KEY (boss) REFERENCES owners (id)) AUTO_INCREMENT = 10
CREATE TABLE pets (id INT AUTO_INCREMENT PRIMARY KEY, owner BIGINT NOT NULL, kind ENUM('cat', 'dog'), age INT CHECK (age < 30), months INT AS (age * 12), FOREIGN KEY (owner) REFERENCES owners (id) ON DELETE CASCADE)
@shared
CREATE TABLE odd (id INT AUTO_INCREMENT PRIMARY KEY, words TEXT CHARACTER SET utf8mb4, bytes BLOB, price DECIMAL(30, 10), ratio DOUBLE, small FLOAT, seen DATETIME(6), flag TINYINT(1), bits BIT(9), doc JSON, place POINT, hidden INT INVISIBLE, touched TIMESTAMP DEFAULT '2001-02-03 04:05:06' ON UPDATE CURRENT_TIMESTAMP)
INSERT INTO odd (id, words, bytes, price, ratio, small, seen, flag, bits, doc, place, hidden) VALUES (0, CONCAT('a\'\\\t\n', _utf8mb4 x'F09F9880'), x'00ff80', 12345678901234567890.1234567891, 0.30000000000000004, 1.0000001, '0000-00-00', 7, b'100000001', '{"a": 1}', POINT(1, 2), 42)
INSERT INTO odd (id) VALUES (1)
CREATE TRIGGER noting AFTER DELETE ON codes FOR EACH ROW INSERT INTO audit VALUES (OLD.code)
CREATE TRIGGER weighing BEFORE INSERT ON codes FOR EACH ROW SET NEW.weight = NEW.weight + 100
SET STATEMENT check_constraint_checks = 0 FOR INSERT INTO pets (owner, age) VALUES (1, 31)
CREATE TABLE plain (place INT) ENGINE = MyISAM
INSERT INTO plain VALUES (3), (1), (2)
CREATE PROCEDURE wipe() DELETE FROM tags

-- start
@shared

-- writes
@shared
/* a comment */ UPDATE named SET name = 'through a view'
INSERT INTO tags VALUES ('ticket', NEXT VALUE FOR tickets)
INSERT INTO codes VALUES ('a', 30), ('z', 31) ON DUPLICATE KEY UPDATE weight = 30
REPLACE INTO owners (id, name) VALUES (3, 'replaced')
TRUNCATE TABLE pets
DELETE FROM codes
CALL wipe()
SET STATEMENT max_statement_time = 60 FOR DELETE FROM plain WHERE place = 3
