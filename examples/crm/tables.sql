-- The tables that the connector reads. The schemas in contracts/ are the ones that it registers for them.

CREATE TABLE customers (
    id         bigint PRIMARY KEY,
    name       text NOT NULL,
    email      text,
    tier       text NOT NULL,
    notes      text,
    created_at timestamptz NOT NULL
);

CREATE TABLE contracts (
    id          bigint PRIMARY KEY,
    customer_id bigint NOT NULL REFERENCES customers,
    status      text NOT NULL,
    monthly_fee numeric(10, 2) NOT NULL,
    starts_on   date NOT NULL,
    ends_on     date NOT NULL
);
