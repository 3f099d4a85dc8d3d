"""What a model would answer."""


def workout(days, program=None, confidence=0.95):
    templates = [
        {
            "name": day,
            "exercises": [{"name": name, "details": details} for name, details in exercises.items()],
            "minutes": None,
            "description": "",
        }
        for day, exercises in days.items()
    ]
    return {"reading": {"kind": "workout", "templates": templates, "program_name": program, "confidence": confidence}}


def food(amount, name):
    return {"amount": amount, "name": name, "calories": 140, "protein": 12, "carbohydrates": 1, "fat": 10}


def meal(foods, when="", confidence=0.95):
    return {"reading": {"kind": "meal", "when": when, "foods": foods, "confidence": confidence}}


def question(about):
    return {"reading": {"kind": "question", "about": about, "confidence": 0.95}}


def unclear(ask):
    return {"reading": {"kind": "unclear", "ask": ask, "confidence": 0.2}}


SPLIT_MESSAGE = (
    "Create a three-day split. Push: bench press 3x8 at 60 kg, overhead press 3x10. "
    "Pull: deadlift 5 sets of 5 at 225 lb, pull-ups 3x8 bodyweight. Legs: squat 4x6 at 100kg, rest 3 min"
)
SPLIT = workout(
    {
        "Push": {"bench press": "3x8 60 kg", "overhead press": "3x10"},
        "Pull": {"deadlift": "5x5 225 lb", "pull-ups": "3x8 bodyweight"},
        "Legs": {"squat": "4x6 100 kg rest 180s"},
    },
    program="Split",
)
