"""Has rank 1 send its address to rank 0 over MASTER_ADDR and MASTER_PORT."""

import os
import socket
import time

master = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
if os.environ["NODE_RANK"] == "0":
    with socket.create_server(master) as server:
        print("heard from", server.accept()[0].recv(100).decode(), "on port", master[1])
else:
    for _ in range(100):
        with socket.socket() as link:
            if link.connect_ex(master) == 0:
                link.sendall(os.environ["NODE_ADDR"].encode())
                break
        time.sleep(0.1)
    else:
        raise SystemExit("rank 0 never listened")
