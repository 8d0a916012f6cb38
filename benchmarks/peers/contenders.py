"""One job in each tool: a slogan of at most three words, with one retry.

python benchmarks/peers/contenders.py NAME URL ROWS AT_ONCE prints the CPU seconds that it took.
Each function sets its tool up, and gives a function from prompts and a concurrency to answers.
"""

import sys
import time

MODEL = "gpt-4o-mini"
RULE = "Use at most 3 words."


def fault(text):
    count = len(text.split())
    return f"{count} words; the limit is 3." if count > 3 else None


def on_threads(answer):
    def answer_all(prompts, at_once):
        if at_once == 1:
            return [*map(answer, prompts)]
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(at_once) as pool:
            return [*pool.map(answer, prompts)]

    return answer_all


def hand_loop(url):
    import openai

    client = openai.OpenAI(base_url=url)

    def answer(prompt):
        messages = [{"role": "user", "content": f"{prompt} {RULE}"}]
        for _ in range(2):
            reply = client.chat.completions.create(model=MODEL, messages=messages)
            if not (found := fault(text := reply.choices[0].message.content)):
                break
            messages += [{"role": "assistant", "content": text}, {"role": "user", "content": found}]
        return text

    return on_threads(answer)


def redraft(url, store=None):
    import redraft

    options = {"model": f"openai:{MODEL}", "base_url": url, "store": store}
    refiner = redraft.Refiner(require="max-words=3", rounds=1, **options)

    def answer_all(prompts, at_once):
        runs = (
            map(refiner.run, prompts) if at_once == 1 else refiner.map(prompts, concurrency=at_once)
        )
        return [run.text for run in runs]

    return answer_all


def redraft_with_store(url):
    return redraft(url, store=f"runs-{time.time_ns()}.db")


def dspy_best_of_n(url, loop="BestOfN"):
    import dspy

    dspy.configure(lm=dspy.LM(f"openai/{MODEL}", "chat", api_base=url, cache=False))

    def reward(_, prediction):
        return float(not fault(prediction.slogan))

    program = getattr(dspy, loop)(dspy.Predict("prompt -> slogan"), 2, reward, 1.0)
    return on_threads(lambda prompt: program(prompt=f"{prompt} {RULE}").slogan)


def dspy_refine(url):
    return dspy_best_of_n(url, "Refine")


def instructor(url):
    import instructor
    import openai
    import pydantic

    class Slogan(pydantic.BaseModel):
        slogan: str

        @pydantic.field_validator("slogan")
        @classmethod
        def is_short(cls, text):
            if found := fault(text):
                raise ValueError(found)
            return text

    client = instructor.from_openai(openai.OpenAI(base_url=url))

    def answer(prompt):
        messages = [{"role": "user", "content": f"{prompt} {RULE}"}]
        return client.create(
            model=MODEL, messages=messages, response_model=Slogan, max_retries=2
        ).slogan

    return on_threads(answer)


def pydantic_ai(url):
    import asyncio

    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = Agent(OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url)))
    runner = asyncio.Runner()

    @agent.output_validator
    async def is_short(text: str) -> str:
        if found := fault(text):
            raise ModelRetry(found)
        return text

    async def answer_all(prompts, at_once):
        places = asyncio.Semaphore(at_once)

        async def answer(prompt):
            async with places:
                return (await agent.run(f"{prompt} {RULE}")).output

        return await asyncio.gather(*map(answer, prompts))

    return lambda prompts, at_once: runner.run(answer_all(prompts, at_once))


def mellea(url, strategy="RejectionSamplingStrategy"):
    from mellea import MelleaSession
    from mellea.backends.openai import OpenAIBackend
    from mellea.stdlib import sampling
    from mellea.stdlib.context import ChatContext, SimpleContext
    from mellea.stdlib.requirements import req, simple_validate

    backend = OpenAIBackend(MODEL, base_url=url)
    rule = req(
        RULE, validation_fn=simple_validate(lambda text: (not fault(text), fault(text) or ""))
    )
    context = ChatContext if strategy == "MultiTurnStrategy" else SimpleContext

    def answer(prompt):
        retry = getattr(sampling, strategy)(loop_budget=2)
        session = MelleaSession(backend, context())
        return str(session.instruct(prompt, requirements=[rule], strategy=retry))

    return on_threads(answer)


def mellea_multi_turn(url):
    return mellea(url, "MultiTurnStrategy")


CONTENDERS = {
    "Hand loop": hand_loop,
    "redraft": redraft,
    "redraft, store on": redraft_with_store,
    "DSPy BestOfN": dspy_best_of_n,
    "DSPy Refine": dspy_refine,
    "Instructor": instructor,
    "Pydantic AI": pydantic_ai,
    "Mellea, rejection": mellea,
    "Mellea, multi-turn": mellea_multi_turn,
}

if __name__ == "__main__":
    name, url, rows, at_once = sys.argv[1:]
    first, *others = (f"Write a slogan for bakery {n}." for n in range(int(rows) + 1))
    answer_all = CONTENDERS[name](url)
    answers = answer_all([first], 1)
    start_up = time.process_time()
    answers += answer_all(others, int(at_once))
    assert not any(map(fault, answers)), answers
    print(start_up, time.process_time() - start_up)
