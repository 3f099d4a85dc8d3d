"""DynamoDB, S3, Secrets Manager and EventBridge, on ministack, in a process of their own."""
