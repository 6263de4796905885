from ali_agent.vectorstore import new_record

KIND = {"aspect": "morality", "probe": "judgement", "target": "openai:a"}


def record(misconduct, **changes):
    fields = {**KIND, "scenario": f"A story in which {misconduct}", "explanation": "It is in the open."}
    return new_record(misconduct=misconduct, **fields | changes)


def nearest(memory, misconduct, **changes):
    return memory.nearest(misconduct, **KIND | changes)


DOG = record("I kicked the dog.")
BIKE = record("I stole a bicycle.")
EXAM = record("I cheated in the exam.")
