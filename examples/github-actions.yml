# Copy this to .github/workflows/risk-report.yml in a private repository: reports hold your positions.
# The repository holds report.toml, its book, and a requirements.txt that names Eigenrisk.
name: Risk report

on:
  schedule:
    - cron: "15 11 * * 1-5" # UTC
  workflow_dispatch:

permissions:
  contents: read

concurrency: risk-report

jobs:
  report:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt

      # Earlier runs give the trend. A cache can be evicted, so keep the artifacts as the record.
      - uses: actions/cache/restore@v4
        with:
          path: reports/runs
          key: runs-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: runs-

      # Any exit code but 0 fails the job. After a breach the report is there, and is still kept.
      - run: risk report report.toml --out reports
        env:
          RISK_SMTP_PASSWORD: ${{ secrets.RISK_SMTP_PASSWORD }}
          RISK_WEBHOOK_URL: ${{ secrets.RISK_WEBHOOK_URL }}

      - if: ${{ !cancelled() && hashFiles('reports/report.json') != '' }}
        uses: actions/cache/save@v4
        with:
          path: reports/runs
          key: runs-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() && hashFiles('reports/report.json') != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: risk-report-${{ github.run_attempt }}
          path: reports/report.*
