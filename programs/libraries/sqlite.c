/* The libsqlite3-sys crate's SQLite, in memory: inserts, an index, joins, grouping, windows and updates. */
#include "../benchmarks/workload.h"
#include "sqlite_system.h"

static const char work[] =
    "CREATE TABLE part(id INTEGER PRIMARY KEY, name TEXT, kind INTEGER, price REAL);"
    "CREATE TABLE sale(part INTEGER REFERENCES part, day TEXT, count INTEGER);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60)"
    "  INSERT INTO part SELECT i, printf('part-%04x', i * 7919 % 65536), i % 7, i * 37 % 101 / 4.0 FROM n;"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)"
    "  INSERT INTO sale SELECT 1 + i * i % 60, date('2000-01-01', (i * 3) || ' days'), i % 9 FROM n;"
    "CREATE INDEX sale_by_part ON sale(part, day);"
    "SELECT kind, count(*), sum(count * price), max(day) FROM sale JOIN part ON id = part GROUP BY kind;"
    "BEGIN; UPDATE part SET price = price * 1.5 WHERE name LIKE '%a%'; DELETE FROM sale WHERE count < 2; COMMIT;"
    "SELECT upper(name), rank() OVER (ORDER BY price DESC, id), round(price / 3, 4) FROM part LIMIT 3;"
    "SELECT count(DISTINCT part), json_group_array(count) ->> 5 FROM sale;"
    "DROP TABLE sale; DROP TABLE part;";

static uint32_t sum;

static int take_row(void *shown, int columns, char **values, char **names) {
    (void)names;
    for (int i = 0; i < columns; i++) {
        sum = mix_bytes(sum, values[i], strlen(values[i]));
        if (shown) printf("%s%c", values[i], i + 1 < columns ? '|' : '\n');
    }
    return 0;
}

int main(int argc, char **argv) {
    sqlite3 *database;
    if (sqlite3_open(":memory:", &database)) return 1;
    for (int r = rounds(argc, argv); r > 0; r--)
        if (sqlite3_exec(database, work, take_row, r == 1 ? database : NULL, NULL))
            return puts(sqlite3_errmsg(database)), 1;
    sqlite3_close(database);
    return report(sum);
}
