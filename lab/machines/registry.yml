version: 0.1
log:
  level: warn
  accesslog:
    disabled: true
storage:
  filesystem: {}
