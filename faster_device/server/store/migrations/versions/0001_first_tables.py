"""The first tables. A released revision is never edited: add the next one."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
REFUSAL = "'the audit log is append-only'"


def upgrade() -> None:
    op.create_table(
        "alarms",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("recording_id", sa.Text()),
        sa.Column("since_s", sa.BigInteger(), nullable=False),
        sa.Column("raised_at_s", sa.BigInteger(), nullable=False),
        sa.Column("ended_at_s", sa.BigInteger()),
        sa.Column("ending", sa.Text()),
        sa.Column("acknowledged_at_s", sa.BigInteger()),
        sa.Column("acknowledged_by", sa.Text()),
        sa.Column("comment", sa.Text()),
        sa.Column("resolved_at_s", sa.BigInteger()),
        sa.Column("resolved_by", sa.Text()),
        sa.Column("finding", sa.Text()),
        sa.Column("action", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_alarms_ended_at_s"), "alarms", ["ended_at_s"])
    op.create_index(op.f("ix_alarms_resolved_at_s"), "alarms", ["resolved_at_s"])
    op.create_index(op.f("ix_alarms_subject"), "alarms", ["subject"])
    op.create_table(
        "audit",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("at_s", sa.BigInteger(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text()),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_audit_machine"), "audit", ["machine"])
    op.create_table(
        "changes",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("machine", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "channels",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("delivered_at_s", sa.BigInteger()),
        sa.Column("failed_at_s", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "corrections",
        sa.Column("arrival", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("target_id", sa.Text(), nullable=False),
        sa.Column("device", sa.Text()),
        sa.Column("counter", sa.Integer(), nullable=False),
        sa.Column("moved_to", sa.Text()),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("at_s", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("arrival"),
        sa.UniqueConstraint("id"),
    )
    op.create_index(op.f("ix_corrections_target_id"), "corrections", ["target_id"])
    op.create_table(
        "devices",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("heard_at_s", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "heartbeats",
        sa.Column("arrival", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("received_at_s", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("uptime_s", sa.Integer(), nullable=False),
        sa.Column("free_mb", sa.Integer(), nullable=False),
        sa.Column("unsent", sa.Integer(), nullable=False),
        sa.Column("signal_dbm", sa.Integer()),
        sa.Column("schedule_s", sa.Integer()),
        sa.Column("faults", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("arrival"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("heartbeats_by_device", "heartbeats", ["device", "received_at_s", "arrival"])
    op.create_table(
        "notes",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("at_s", sa.BigInteger(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_notes_machine"), "notes", ["machine"])
    op.create_table(
        "notifications",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("alarm", sa.BigInteger()),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("due_at_s", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("channel", "alarm"),
    )
    op.create_table(
        "passes",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("issued_at_s", sa.BigInteger(), nullable=False),
        sa.Column("expires_at_s", sa.BigInteger()),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "readings",
        sa.Column("arrival", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("recording_id", sa.Text(), nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("sent_machine", sa.Text(), nullable=False),
        sa.Column("counter", sa.Integer(), nullable=False),
        sa.Column("recorded_at_s", sa.BigInteger()),
        sa.Column("received_at_s", sa.BigInteger(), nullable=False),
        sa.Column("model_id", sa.Text()),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("state", sa.Integer()),
        sa.Column("condition", sa.Text()),
        sa.Column("wear", sa.Double()),
        sa.Column("confidence", sa.Double()),
        sa.Column("deviation", sa.Double()),
        sa.Column("disturbed_share", sa.Double()),
        sa.Column("stopped_share", sa.Double()),
        sa.Column("band_levels_db", sa.Text()),
        sa.Column("marks", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.Column("severity", sa.Integer()),
        sa.Column("may_alarm", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("arrival"),
        sa.UniqueConstraint("id"),
    )
    op.create_index(
        "later_analyses",
        "readings",
        ["recording_id"],
        sqlite_where=sa.text("id != recording_id"),
        postgresql_where=sa.text("id != recording_id"),
    )
    op.create_index(
        "readings_by_machine", "readings", ["machine", "recorded_at_s", "arrival", "severity"]
    )
    op.create_table(
        "services",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("sent_machine", sa.Text(), nullable=False),
        sa.Column("happened_at_s", sa.BigInteger()),
        sa.Column("work", sa.Text(), nullable=False),
        sa.Column("found_worn", sa.Boolean()),
        sa.Column("device", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("received_at_s", sa.BigInteger(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("is_void", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_services_machine"), "services", ["machine"])
    op.create_table(
        "site",
        sa.Column("session_key", sa.Text(), nullable=False),
        sa.Column("plant_revision", sa.Text(), nullable=False),
        sa.Column("plant", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("session_key"),
    )
    op.create_table(
        "summaries",
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("machine"),
    )
    op.create_table(
        "users",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text()),
        sa.PrimaryKeyConstraint("name"),
    )
    if op.get_bind().dialect.name == "sqlite":
        for change in ("UPDATE", "DELETE"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change.lower()} BEFORE {change} ON audit "
                f"BEGIN SELECT RAISE(ABORT, {REFUSAL}); END"
            )
    else:
        op.execute(
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE {REFUSAL}; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
            "EXECUTE FUNCTION refuse_change()"
        )
