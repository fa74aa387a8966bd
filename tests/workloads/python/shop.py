"""A Django site in one file, for gunicorn: `/` renders an invoice, `/count` says how many."""

import json
import multiprocessing
from decimal import Decimal

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.template import Context, Engine
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.gzip.GZipMiddleware",
        "django.middleware.common.CommonMiddleware",
    ],
)
application = get_wsgi_application()

# Shared by the workers, which gunicorn forks after `--preload`.
served = multiprocessing.Value("q", 0)
ORDER = json.dumps([{"name": f"item <{n}>", "price": f"{n}.95", "count": n} for n in range(20)])
PAGE = Engine().from_string(
    "{% for line in lines %}<p>{{ line.name|title }}: {{ line.sum|floatformat:2 }}{% endfor %}"
)


def invoice(_request):
    with served.get_lock():
        served.value += 1
    lines = [line | {"sum": Decimal(line["price"]) * line["count"]} for line in json.loads(ORDER)]
    return HttpResponse(PAGE.render(Context({"lines": lines})))


urlpatterns = [path("", invoice), path("count", lambda _: HttpResponse(str(served.value)))]
