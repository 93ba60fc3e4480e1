"""Made-up texts with known topics."""

import random

TOPICS = 6
_SYLLABLES = [consonant + vowel for consonant in "bdfgkmnprtvz" for vowel in "aiou"]


def word(number):
    """A distinct word for each number below 100,000, which no stemmer shortens."""
    return "".join(_SYLLABLES[number // len(_SYLLABLES) ** place % len(_SYLLABLES)] for place in range(3)) + "k"


def topic_words(topic):
    return [word(100 * topic + number) for number in range(60)]


def documents(count, seed=0, first=0):
    """Each draws half of its words from its topic's, and half from those that all topics share."""
    chance = random.Random(seed)
    shared = [word(1000 + number) for number in range(300)]
    made = []
    for number in range(first, first + count):
        words = chance.choices(topic_words(number % TOPICS), k=10) + chance.choices(shared, k=10)
        made.append({"id": f"d{number}", "text": " ".join(words), "metadata": {"topic": number % TOPICS, "n": number}})
    return made


def texts(count, seed=0):
    return [document["text"] for document in documents(count, seed)]
