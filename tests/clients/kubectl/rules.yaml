- match: {image: broken}
  behaviour: {exit: 1}
  log: no database
- match: {image: nginx}
  log: |
    starting
    ready
  exec:
    - {command: [hostname], stdout: "demo\n"}
    - {command: [cat], echo: true}
    - {command: ["false"], exitCode: 3}
  attach: {stdout: "attached\n"}
  ports:
    - {port: 80, reply: "HTTP/1.0 200 OK\r\n\r\nwelcome\n"}
    - {port: 7, echo: true}
- match: {image: task}
  runsFor: 1h
  log: begun
  logLater: [{after: 30m, text: halfway}]
