"""An ordinary OpenAI client, whose replies the proxy refines: python support_client.py [URL]"""

import sys

import openai

url = sys.argv[1] if len(sys.argv) > 1 else "http://localhost:8000/v1"
client = openai.OpenAI(base_url=url, api_key="unused")
question = {"role": "user", "content": "My teapot arrived with a crack. What can I do?"}
reply = client.chat.completions.create(model="support", messages=[question])
print(reply.choices[0].message.content)
print(reply.model_extra["redraft"]["status"])
