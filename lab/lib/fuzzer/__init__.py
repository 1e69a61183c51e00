"""The differential fuzzer behind lab/fuzz."""
