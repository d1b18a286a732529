"""The web page, the JSON API and UDPipe's API. `arcspan.server.app.create_app` makes the ASGI application."""
