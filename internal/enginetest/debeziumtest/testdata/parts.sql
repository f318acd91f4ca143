CREATE TABLE signals (id varchar(42) PRIMARY KEY, type varchar(32) NOT NULL, data varchar(2048));

CREATE TABLE parts (
    id       int PRIMARY KEY,
    name     text NOT NULL,
    level    smallint DEFAULT 3,
    active   boolean,
    ratio    double precision,
    seen     timestamp,
    seen_ms  timestamp(3),
    checked  timestamptz,
    due      date,
    opens    time,
    opens_tz timetz,
    price    numeric(10, 2),
    amount   numeric,
    ref      uuid,
    body     text,
    doc      jsonb,
    scan     bytea,
    tags     text[],
    sizes    int[]
);

-- Without compression, 3,000 bytes are enough to be stored apart from the row.
ALTER TABLE parts ALTER body SET STORAGE EXTERNAL, ALTER doc SET STORAGE EXTERNAL,
    ALTER scan SET STORAGE EXTERNAL, ALTER tags SET STORAGE EXTERNAL, ALTER sizes SET STORAGE EXTERNAL;

INSERT INTO parts VALUES
    (1, 'plain', NULL, true, 0.25, '2026-03-29 02:30:00.123456', '2026-03-29 02:30:00.123', '2026-03-29 02:30:00.000001+02', '2026-03-29',
     '08:15:00.5', '23:00-05', -1234.5, 12345678901234567890.00010, 'dd945b93-c7a4-4736-b992-eb690df9bce5', 'Größe', '{"a": [1]}', '\x00ff', '{a,NULL}');
INSERT INTO parts (id, name, seen, seen_ms, checked, due, opens, opens_tz) VALUES
    (2, 'endless', 'infinity', 'infinity', 'infinity', 'infinity', '24:00:00', '24:00:00+00');
INSERT INTO parts (id, name, body, doc, scan, tags, sizes) VALUES
    (3, 'large', repeat('b', 3000), to_jsonb(repeat('d', 3000)), repeat('s', 3000)::bytea, array_fill('t'::text, '{900}'), array_fill(7, '{900}'));
INSERT INTO parts (id, name) VALUES (4, 'renumbered'), (5, 'replaced'), (6, 'deleted');
