/* SQLite as a ledger: prepared statements with bound values, a trigger, savepoints, range scans and subqueries. */
#include "../benchmarks/workload.h"
#include "sqlite_system.h"

enum { ACCOUNTS = 200, TRANSFERS = 40 };

static const char schema[] =
    "CREATE TABLE account(id INTEGER PRIMARY KEY, owner TEXT UNIQUE, balance INTEGER CHECK (balance >= 0));"
    "CREATE TABLE entry(id INTEGER PRIMARY KEY, payer INTEGER, payee INTEGER, amount INTEGER, memo BLOB);"
    "CREATE INDEX entry_by_payer ON entry(payer, amount);"
    "CREATE TRIGGER post AFTER INSERT ON entry BEGIN"
    "  UPDATE account SET balance = balance + new.amount WHERE id = new.payee;"
    "  UPDATE account SET balance = balance - new.amount WHERE id = new.payer;"
    "END;";

static sqlite3 *database;
static uint32_t sum;

static sqlite3_stmt *prepare(const char *text) {
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(database, text, -1, &statement, NULL)) exit((puts(sqlite3_errmsg(database)), 1));
    return statement;
}

/* Binds random numbers below `limit`. A broken constraint counts as a result. */
static void run(sqlite3_stmt *statement, int limit) {
    int status;
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_int(statement, i, (int)(next_random() % (uint32_t)limit));
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            const unsigned char *text = sqlite3_column_text(statement, i);
            sum = mix_bytes(sum, text, (size_t)sqlite3_column_bytes(statement, i));
        }
    sum = mix(sum, (uint32_t)status);
    sqlite3_reset(statement);
}

int main(int argc, char **argv) {
    if (sqlite3_open(":memory:", &database) || sqlite3_exec(database, schema, NULL, NULL, NULL)) return 1;
    sqlite3_stmt *open = prepare("INSERT INTO account(owner, balance) VALUES (hex(?) || '@bank', 500)");
    sqlite3_stmt *begin = prepare("SAVEPOINT day"), *end = prepare("RELEASE day");
    sqlite3_stmt *pay = prepare("INSERT INTO entry(payer, payee, amount, memo) VALUES (? + 1, ? + 1, ?, zeroblob(? / 4))");
    sqlite3_stmt *statement = prepare("SELECT owner, amount FROM entry JOIN account ON account.id = payee"
                                      "  WHERE payer = ? AND amount BETWEEN 20 AND 180 ORDER BY amount DESC, owner LIMIT 5");
    sqlite3_stmt *richest = prepare("SELECT owner, (SELECT total(amount) FROM entry WHERE payer = a.id) FROM account a"
                                    "  WHERE balance > (SELECT avg(balance) FROM account) ORDER BY balance DESC, id LIMIT 3");
    sqlite3_stmt *expire = prepare("DELETE FROM entry WHERE id < (SELECT max(id) FROM entry) - 2000");
    for (int i = 0; i < ACCOUNTS; i++) run(open, 1000000);
    for (int r = rounds(argc, argv); r > 0; r--) {
        run(begin, 1);
        for (int i = 0; i < TRANSFERS; i++) run(pay, ACCOUNTS), run(statement, ACCOUNTS);
        run(richest, 1);
        run(expire, 1);
        run(end, 1);
    }
    return report(sum);
}
