import { checkCases } from "../../../tests/effects/check_cases.ts";

checkCases("database clients and migration tools", {
  destroy: String.raw`
    psql -h db -c 'DROP DATABASE shop'
    psql "$DATABASE_URL" --command="select 1; truncate orders cascade"
    echo 'drop table if exists users' | mysql shop
    mysql -uroot -e"DELETE FROM users"
    psql <<'SQL'⏎-- tidy up⏎\set x 1⏎DELETE FROM users⏎WHERE created < now();⏎SQL
    psql -c "UPDATE users SET note = 'where x'"
    psql -c 'ALTER TABLE users DROP COLUMN email'
    sqlite3 dev.db 'DELETE FROM users WHERE 1=1'
    echo 'DROP SCHEMA public CASCADE;' > /tmp/a.sql && psql -f /tmp/a.sql
    docker compose exec -T db psql -U app -c 'DROP TABLE a'
    kubectl exec -n prod db-0 -- redis-cli FLUSHALL
    redis-cli -h cache -n 2 flushdb
    redis-cli --scan --pattern 'a*' | xargs redis-cli del
    mongosh shop --eval 'db.dropDatabase()'
    mongosh --eval 'db.users.deleteMany({})'
    mysql shop < backup.sql
    gunzip -c dump.sql.gz | mysql shop
    psql -f db/drop_all.sql
    psql -c 'ALTER TABLE ONLY users ADD a int, DROP COLUMN b'
    psql -c 'DELETE FROM orders WHERE paid = 0'
    psql -c 'DELETE FROM orders WHERE tenant_id = 5'
    psql -c 'BEGIN; SELECT 1; ROLLBACK; DELETE FROM users'
    psql -c 'BEGIN; DELETE FROM users; COMMIT; BEGIN; ROLLBACK'
    mysql -e 'BEGIN; DROP TABLE users; ROLLBACK'
    psql -c 'DROP TYPE status CASCADE'
    psql -c "select 'drop table ' || tablename from pg_tables" | psql
    psql -U app_test shop -c 'TRUNCATE users'
    psql shop_test -c 'DROP DATABASE shop'
    sqlite3 dev.db '.restore old.db'
    dropdb shop
    mysqladmin -u root drop shop
    pg_restore --clean -d shop a.dump
    npx prisma@6 migrate reset --force
    pnpm prisma db push --accept-data-loss
    bundle exec rails db:drop db:create
    bin/rails runner 'User.delete_all'
    uv run python manage.py flush --noinput
    python manage.py migrate shop zero
    python -m alembic downgrade base
    php artisan migrate:fresh --seed
    mix ecto.reset
    npm run db:reset
    supabase db reset --linked`,
  none: String.raw`
    psql -c "SELECT * FROM log WHERE q = 'x; DROP TABLE a'"
    psql -c 'EXPLAIN DELETE FROM users' -c '\dt'
    psql -c 'BEGIN; DELETE FROM users; ROLLBACK;'
    psql -c 'UPDATE users SET a = 1 WHERE id = 2' -c 'DELETE FROM users WHERE id = 2'
    psql -c 'DELETE FROM shop.categories WHERE category_id = 2' -c "DELETE FROM users u WHERE u.uuid = 'a'"
    psql -c 'CREATE TEMP TABLE t (a int); DROP TABLE t; DROP INDEX i'
    psql -c 'select 1 /* ; drop table a */'
    sqlite3 :memory: 'drop table a'; sqlite3 /tmp/t.db 'drop table a'
    sqlite3 dev.db .schema; sqlite3 dev.db < data/seed.sql
    grep -rn 'DROP TABLE' data; echo 'DROP TABLE a;' > down.sql
    psql -f db/schema.sql; redis-cli get flushall; redis-cli get flushall:count; redis-cli del one; redis-cli keys '*'
    psql -d shop_test -c 'TRUNCATE users'; psql -c 'ALTER TABLE a ADD b int, DROP CONSTRAINT c'
    mongosh --eval 'db.users.find({})'
    pg_dump --clean shop > /tmp/a.sql; dropdb shop_test
    npx prisma migrate dev; rails db:migrate; alembic upgrade head; python manage.py migrate
    RAILS_ENV=test rails db:reset; alembic downgrade -1 --sql`,
});
