"""Read a service's metrics as Prometheus would."""

from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    def __init__(self, service):
        # A new connection each time, so that any worker may answer.
        response = service.http.get("/metrics", headers={"Connection": "close"})
        assert response.is_success, response.text
        self.text, self.families = response.text, [*text_string_to_metric_families(response.text)]
        self.samples = [sample for family in self.families for sample in family.samples]

    def total(self, name, **labels):
        """The sum of the series that have these labels, or None if there is none."""
        found = [each.value for each in self.samples if each.name == name and labels.items() <= each.labels.items()]
        return sum(found) if found else None

    def values_of(self, label):
        return {sample.labels[label] for sample in self.samples if label in sample.labels}
