"""What the tests of `clrscope view` share: a page in the browser, and its routes without one."""
import contextlib
import http.client
import json
from urllib.parse import parse_qsl, urlsplit

from browser import settle, show, viewer
from harness import CLRSCOPE
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

# For each row, its cells by their columns: the exact number where there is one, and otherwise the text.
ROWS = """return [...document.querySelectorAll(`${arguments[0]} tbody tr`)].map(row => Object.fromEntries(
    [...row.cells].map((cell, index) => {
        const value = cell.querySelector("[data-value]")?.dataset.value;
        const name = cell.querySelector(".name > a, mark");
        return [cell.dataset.column ?? index, value ? Number(value) : (name ?? cell).textContent];
    })))"""
# Its text, what its controls hold, and how far it is scrolled.
SCREEN = """const all = selector => [...document.querySelectorAll(selector)];
    return [document.querySelector("main").innerText.split("\\n"),
            all("main :is(input, select, textarea)").map(each => each.type == "checkbox" ? each.checked : each.value),
            all("main, .page, .flame").map(each => Math.round(each.scrollTop))]"""


class Page:
    def __init__(self, driver, address):
        self.driver = driver
        self.address = address

    def show(self, **state):
        show(self.driver, self.address, **state)
        return self

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def values(self, selector):
        return [float(each.get_attribute("data-value")) for each in self.all(f"{selector} [data-value]")]

    def value(self, selector):
        return self.values(selector)[0]

    def rows(self, selector):
        return self.driver.execute_script(ROWS, selector)

    def count(self, table):
        """How many rows it says that it has."""
        return int(self.find(f"[data-table={table}] .count").get_attribute("data-count"))

    def screen(self):
        return self.driver.execute_script(SCREEN)

    def reload(self):
        self.driver.refresh()
        settle(self.driver)

    def back(self):
        self.driver.back()
        settle(self.driver)

    def choose(self, name, value):
        Select(self.find(f"select[name={name}]")).select_by_value(value)
        settle(self.driver)

    def point_at(self, selector):
        """The tooltip."""
        ActionChains(self.driver).move_to_element(self.find(selector)).perform()
        return self.find("#tooltip").text

    def click(self, selector):
        self.find(selector).click()
        settle(self.driver)

    def follow(self, text):
        self.driver.find_element("partial link text", text).click()
        settle(self.driver)

    def press(self, selector, *keys):
        for key in keys:
            (self.find(selector) if selector else self.driver.switch_to.active_element).send_keys(key)
            settle(self.driver)

    def state(self):
        return dict(parse_qsl(urlsplit(self.driver.current_url).fragment))

    def views(self):
        return [dict(parse_qsl(urlsplit(each.get_attribute("href")).fragment))["view"] for each in self.all("nav a")]

    def assert_is_sound(self):
        """No error is shown, no script has failed, and no text has become an element."""
        assert self.texts(".failure") == [], self.state()
        assert self.all("img, .shell script") == [] and self.driver.title.endswith("clrscope")
        # Firefox does not hand out its log.
        assert self.driver.name == "firefox" or [
            each for each in self.driver.get_log("browser") if each["source"] != "network"] == []


@contextlib.contextmanager
def page_of(driver, *arguments):
    with viewer(CLRSCOPE, *arguments) as (address, _):
        yield Page(driver, address)
        driver.get("about:blank")


def request(address, path, body=None, **headers):
    """The response, with its `body`. A path that starts with a slash is not under the token."""
    parts = urlsplit(address)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path if path.startswith("/") else parts.path + path,
                           body, headers)
        response = connection.getresponse()
        response.body = response.read().decode()
        return response


def asked(address, route, status=200, **parameters):
    response = request(address, f"api/{route}", json.dumps({name: str(each) for name, each in parameters.items()}))
    assert response.status == status, response.body
    return json.loads(response.body)
