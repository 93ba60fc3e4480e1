"""Made-up texts on known topics, in sentences of real languages."""

import random

# For each language: sentences with two gaps, and the nouns of two topics.
_LANGUAGES = {
    "english": (
        [
            "Why is the {} not working with my {}?",
            "We have a problem with the {} and the new {}.",
            "The {} was broken again, so I asked about the {}.",
        ],
        "printer cartridge paper driver cable scanner",
        "invoice payment refund account receipt discount",
    ),
    "german": (
        [
            "Warum geht das mit {} und {} nicht mehr?",
            "Wir haben seit gestern ein Problem mit {} und auch mit {}.",
            "Ich möchte wissen, wie sich {} oder {} ändern lässt.",
        ],
        "Drucker Patrone Papier Treiber Leitung Bildschirm",
        "Rechnung Zahlung Erstattung Konto Quittung Mahnung",
    ),
    "chinese": (
        [
            "请问{}和{}为什么不能用了",
            "我们昨天发现{}有问题{}也一样",
            "我想知道怎样修改{}或者{}",
        ],
        "打印机 墨盒 纸张 驱动 电缆 屏幕",
        "发票 付款 退款 账户 收据 折扣",
    ),
}
LANGUAGES = [*_LANGUAGES]


def nouns(language, topic):
    return _LANGUAGES[language][1 + topic].split()


def texts_in(language, count, seed=0):
    """Text `n` is on topic `n % 2`."""
    chance, sentences = random.Random(seed), _LANGUAGES[language][0]
    return [chance.choice(sentences).format(*chance.sample(nouns(language, n % 2), 2)) for n in range(count)]
