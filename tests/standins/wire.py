"""What the stand-ins' servers share."""


def read_whole(handler):
    """A request's body. Half of one comes from a client that was killed, and is not a malformed request."""
    length = int(handler.headers.get("Content-Length", 0))
    body = handler.rfile.read(length)
    if len(body) < length:
        raise ConnectionResetError("The client ended while it sent the request.")
    return body
