paths:
  .github/workflows/spread.yml:
    # GitHub has these, and actionlint 1.7.12 does not know them yet.
    ignore: ['property "workflow_(repository|sha)" is not defined']
