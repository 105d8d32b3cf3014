CREATE TABLE part(id INTEGER PRIMARY KEY, name TEXT UNIQUE, mass REAL);
INSERT INTO part VALUES (1, 'nut', 0.5), (2, 'bolt', 2.25), (3, NULL, -1);
CREATE INDEX by_mass ON part(mass);
UPDATE part SET mass = mass * 2 WHERE name LIKE 'b%';
SELECT name, sum(mass) FROM part WHERE id IN (1, 2) GROUP BY name ORDER BY 2 DESC LIMIT 5;
