"""The model client: one HTTP exchange (`endpoints`), the shared limits (`limiter`), retries (`client`)."""
