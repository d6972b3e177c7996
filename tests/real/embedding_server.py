"""all-MiniLM-L6-v2 behind the embeddings route, on loopback. Prints its port."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"
tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME).requires_grad_(False)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        tokens = (tokenizer(text, truncation=True, return_tensors="pt") for text in texts)
        vectors = (model(**each).last_hidden_state[0].mean(0).tolist() for each in tokens)
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())


server = HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
