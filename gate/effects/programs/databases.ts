import { entries, type ProgramEntry } from "./entries.ts";

const DATA = "deletes data";
const RESETS = "drops or empties the database";
const UNDOES = "undoes migrations, which can drop tables";
const REPLACES = "replaces the database's contents";
const FOR_TESTS = "RAILS_ENV=test|MIX_ENV=test|NODE_ENV=test|APP_ENV=test|--env=test|--env=testing";
const SQL = { speaks: "sql" } as const;
const DJANGO = "manage.py|django-admin|django";

/** Database clients and migration tools. */
export const DATABASES: readonly ProgramEntry[] = entries("destroy", [
  ["psql|pgcli|mysql|mycli|mariadb|sqlite3|sqlite|litecli|duckdb|sqlcmd|sqlplus|usql|cqlsh|snowsql|trino", DATA, SQL],
  ["clickhouse-client|clickhouse|cockroach|influx|mysqlsh|spark-sql|beeline", DATA, SQL],
  ["bq query", DATA, SQL],
  ["snow sql", DATA, SQL],
  ["turso|supabase|prisma db shell|query|execute", DATA, SQL],
  ["wrangler d1 execute", DATA, { ...SQL, unless: "--local" }],
  ["heroku pg:psql", DATA, SQL],
  ["aws athena|rds-data|redshift-data start-query-execution|execute-statement", DATA, SQL],
  [`${DJANGO}|rails dbshell|dbconsole|db`, DATA, SQL],
  ["redis-cli|valkey-cli|keydb-cli", DATA, { speaks: "redis" }],
  ["mongo|mongosh", DATA, { speaks: "mongo" }],
  [`${DJANGO}|rails|artisan shell|shell_plus|runner|r|console|tinker`, DATA, { speaks: "orm", unless: FOR_TESTS }],
  ["cypher-shell", DATA, { with: "*DETACH*DELETE*|*detach*delete*|*DROP*DATABASE*" }],

  ["dropdb|dropuser|pg_dropcluster|pg_resetwal", "drops a database or a role", { unless: "*_test", safer: "pg_dump" }],
  ["pg_restore", REPLACES, { with: "-c|--clean -d|--dbname" }],
  ["mysqladmin|mariadb-admin ** drop|shutdown", "drops or stops a database"],
  ["mongorestore|mongoimport", REPLACES, { with: "--drop", unless: "--dryRun" }],
  ["sqlite3", REPLACES, { with: ".restore*", unless: ":memory:|/tmp/*" }],
  ["dbt run|build|seed", "drops and rebuilds deployed tables", { with: "--full-refresh|-f *prod*" }],
  ["etcdctl del|rm", DATA],
  ["kafka-topics|kafka-topics.sh|kafka-consumer-groups|kafka-consumer-groups.sh", DATA, { with: "--delete|--execute" }],
  ["rpk topic delete", DATA],
  ["rabbitmqctl reset|force_reset|purge_queue|delete_*", DATA],
  ["celery purge", "deletes every queued task"],
  ["nodetool truncate*|decommission|removenode", DATA],
  ["curl", "deletes a search index or its documents", { with: "-X=DELETE|*_delete_by_query* *:9200*" }],

  ["prisma migrate reset", RESETS, { unless: FOR_TESTS, safer: "prisma migrate dev" }],
  ["prisma db push", RESETS, { with: "--force-reset|--accept-data-loss", safer: "prisma migrate dev" }],
  ["prisma migrate deploy", "migrates a deployed database", { with: "*prod*" }],
  ["drizzle-kit drop", "deletes a migration"],
  ["drizzle-kit push*", "changes tables even where that loses data", { with: "--force" }],
  [
    "rails|rake ** db:drop*|db:reset|db:purge*|db:truncate_all|db:schema:load|db:structure:load|db:migrate:reset|" +
    "db:seed:replant",
    RESETS,
    { unless: FOR_TESTS },
  ],
  ["rails|rake db:rollback|db:migrate:down|db:migrate:redo", UNDOES, { unless: FOR_TESTS }],
  ["rails|rake db:migrate", UNDOES, { with: "VERSION=0", unless: FOR_TESTS }],
  [`${DJANGO} flush|reset_db|reset_schema`, RESETS],
  [`${DJANGO} migrate * zero`, UNDOES, { unless: "--plan|--fake" }],
  ["alembic downgrade", UNDOES, { unless: "--sql" }],
  ["flask db downgrade", UNDOES, { unless: "--sql" }],
  ["artisan migrate:fresh|migrate:reset|migrate:refresh|migrate:rollback|db:wipe", RESETS, {
    unless: `${FOR_TESTS}|--pretend`,
  }],
  ["console doctrine:database:drop|doctrine:schema:drop|d:d:d", RESETS, { unless: `${FOR_TESTS}|--dump-sql` }],
  ["console doctrine:fixtures:load", RESETS, { unless: `${FOR_TESTS}|--append` }],
  ["mix ** ecto.drop|ecto.reset|ecto.rollback", RESETS, { unless: FOR_TESTS }],
  ["sequelize|sequelize-cli db:drop|db:migrate:undo*|db:seed:undo*", RESETS, { unless: FOR_TESTS }],
  ["knex migrate:rollback|migrate:down", UNDOES, { unless: FOR_TESTS }],
  ["typeorm|typeorm-ts-node-commonjs|mikro-orm schema:drop|schema:fresh|migration:revert|migration:fresh", RESETS],
  ["flyway clean|undo", RESETS],
  ["mvn|mvnw|gradle|gradlew ** flyway:clean|flywayClean|liquibase:dropAll|dropAll", RESETS],
  ["liquibase dropAll|drop-all|rollback|rollback-count|rollbackCount|rollback-to-date", RESETS],
  ["dbmate|migrate drop|down|rollback", UNDOES],
  ["goose ** down|down-to|reset", UNDOES],
  ["diesel|sqlx database|db drop|reset", RESETS],
  ["diesel|sqlx migration|migrate revert|redo", UNDOES],
  ["atlas schema clean", RESETS],
  ["dotnet ef database drop", RESETS],
  ["dotnet ef database update 0", UNDOES],
  ["supabase db reset", RESETS],
  ["supabase stop", "deletes the local database's volumes", { with: "--no-backup" }],
  ["supabase db push", "migrates a deployed database", { unless: "--local" }],
  ["wp db drop|reset|clean", RESETS],
  ["drush sql-drop|sql:drop", RESETS],
  [
    "npm|pnpm|yarn|bun|make|just|task ** db:reset|db:drop|db:wipe|db:nuke|db-reset|db-drop|reset-db|drop-db|" +
    "reset:db|migrate:reset|migrate:fresh|migrate:down|migrate:rollback|db:rollback|db:clean|db-clean",
    "runs a script that, by its name, resets the database",
    {
      unless: `${FOR_TESTS}|-n`,
    },
  ],
]);
