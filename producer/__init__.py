"""Read users' files, plan a run and queue it.

tables     any table as rows, with rows, cells, decimals, sheets, json_values and text
tasks      a task file and its data, with task_files, task_rows, data_files, profiles and downloads
responses  answers made elsewhere, with response_rows, response_runs, conversations and inspect_logs
plan       a run from its settings, with variants, models, knowledge, embeddings, verification and estimate
submit     a planned run into the store
"""
